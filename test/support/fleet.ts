import { isHit } from "../../lib/sandbox/runners.ts";
import { Story } from "./story.ts";

export const SOURCES = ["webhook", "scale-set"];

/** A story of a whole configuration, not of its pools alone. */
export const fleet = (config, options = {}) => new Story(config.pools, { config, ...options });

export const started = (jobs) => jobs.filter(({ startedAt }) => startedAt !== undefined);
export const running = (jobs) => jobs.filter(({ status }) => status === "in_progress");
export const allDone = (jobs) => jobs.every(({ status }) => status === "completed");

/** A pod's phase trails its runner container's end. */
const hasExited = ({ object }) =>
  object.status.containerStatuses?.some(({ name, state }) => name === "runner" && state.terminated);

/** Follows the most live runners that all pools have had at one instant, leaving out those on a doomed node. */
export function watchTotal(story) {
  const total = { peak: 0 };
  story.clusters.onChange(({ kind }) => {
    if (kind !== "pod-created") return;
    const standing = story.clusters.pods.filter(
      (pod) => story.runners.isLive(pod) && !hasExited(pod) && !(pod.node && isHit(pod.node)),
    );
    total.peak = Math.max(total.peak, standing.length);
  });
  return total;
}
