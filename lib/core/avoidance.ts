import * as z from "zod/mini";
import type { NodeFacts, Offering } from "./node-facts.ts";
import { isHinted, warningFor } from "./notices.ts";
import type { PodTemplate } from "./pool.ts";
import { hadJob, type Runner } from "./runner.ts";
import { type Fault, noticesFor, type Snapshot } from "./snapshot.ts";
import type { Millis } from "./time.ts";

const MOST_AVOIDED = 200;

const tolerationsSchema = z.catch(z.array(z.object({ key: z.nullish(z.string()) })), []);

export interface AvoidedNode {
  name: string;
  /** Absent if the node has never been read, or is to be avoided only by name. */
  offering?: Offering;
  taints?: readonly string[];
}

/** Where a new pod must not go. */
export type Avoidance = readonly AvoidedNode[];

/** The nodes that are going and, unless avoiding them has just left a pod with none, those that are only suspect. */
export function avoidance(
  runners: readonly Runner[],
  faults: readonly Fault[],
  snapshot: Snapshot,
  now: Millis,
): Avoidance {
  const choosy = !runners.some(
    ({ givenUp }) => givenUp?.kind === "waiting" && givenUp.cause === "avoided-nodes",
  );
  const suspects = new Map<string, Offering | undefined>();
  for (const { cause, node, offering } of faults)
    if (choosy && cause === "start-timeout" && node) suspects.set(node, offering);
  // Runners that have ended count too: their going is what leaves room on the node.
  for (const runner of runners) {
    const [name, notices] = [runner.pod?.node, noticesFor(snapshot, runner)];
    if (!name || notices?.stopped !== undefined) continue;
    const going = warningFor(runner, notices, now) !== undefined;
    const hinted = choosy && (runner.node?.cordoned || isHinted(runner, notices, now));
    // A job can stay on a hinted node for hours, which is too long to do without all nodes of its kind.
    if (going || (hinted && !hadJob(runner))) suspects.set(name, runner.node?.offering);
    else if (hinted && !suspects.has(name)) suspects.set(name, undefined);
  }
  if (suspects.size === 0) return [];

  const known = newestFacts(runners);
  return [...suspects].flatMap(([name, offering]) => {
    const facts = known.get(name);
    return facts?.goneAt === undefined ? [{ name, offering, taints: facts?.taints }] : [];
  });
}

function newestFacts(runners: readonly Runner[]): Map<string, NodeFacts> {
  const newest = new Map<string, NodeFacts>();
  for (const { pod, node } of runners)
    if (pod?.node && node && node.seenAt >= (newest.get(pod.node)?.seenAt ?? 0)) newest.set(pod.node, node);
  return newest;
}

/** Those that a pod of this template could get onto. A node whose taint keeps it off needs no exclusion. */
export function openTo({ spec }: PodTemplate, avoid: Avoidance): Avoidance {
  if (avoid.length === 0) return avoid;
  const tolerations = tolerationsSchema.parse(spec.tolerations);
  // Values and effects are not compared, which errs toward an exclusion.
  const tolerated = (taint: string) => tolerations.some(({ key }) => !key || key === taint);
  return avoid.filter(({ taints = [] }) => taints.every(tolerated)).slice(0, MOST_AVOIDED);
}
