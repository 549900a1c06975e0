import { FALLBACK_ANNOTATION } from "../../../lib/core/model/names.ts";
import { usesScaleSet } from "../../../lib/core/model/pool.ts";
import { pausedIn } from "../../../lib/sandbox/ledger-summary.ts";
import { poolOf } from "../../../lib/sandbox/runners.ts";
import { type Trial, timeOfDay } from "../trial.ts";
import type { Check } from "./names.ts";

type Finding = [Check, subject: string, detail: string];

/** Everything that keeps the world from being at rest, the cheapest to find first. */
export function* unrest({ world, forgottenSets }: Trial): Generator<Finding> {
  const { github, clusters, runners, ledger, host } = world;
  for (const { id, status, queuedAt, labels } of github.jobs) {
    if (status !== "completed")
      yield ["rule 1: job stuck", String(id), `${status}, queued at ${timeOfDay(queuedAt)} for [${labels}]`];
  }

  const live = clusters.pods.filter((pod) => runners.isLive(pod));
  const minimums = new Map(live.map((pod) => [poolOf(pod.object) ?? "", 0]));
  for (const { name, minRunners } of host.deployment.pools) minimums.set(name, minRunners);
  for (const [pool, minimum] of minimums) {
    const pods = runners.live(pool);
    if (pods.length === minimum && pods.every((pod) => runners.presence(pod) === "idle")) continue;
    const found = pods.slice(0, 8).map((pod) => `${pod.name} ${runners.presence(pod)}`);
    yield ["rule 1: pool not at its minimum", pool, `${pods.length} for ${minimum}: ${found.join(", ")}`];
  }

  for (const { name, object } of live) {
    if (object.metadata.annotations?.[FALLBACK_ANNOTATION])
      yield ["pool not back on spot", name, "it is a fallback runner"];
  }

  for (const leak of runners.leaks()) {
    const [kind, name = ""] = leak.split(" ");
    yield ["rule 8: leak", name, `its ${kind} is left`];
  }

  for (const { name } of github.scaleSets.list()) {
    // Allowance: that a set is ours to delete is known only to the table, if its pool leaves it. GitHub deletes it in a week.
    if (
      !forgottenSets.has(name) &&
      !host.deployment.pools.some((pool) => pool.name === name && usesScaleSet(pool))
    )
      yield ["rule 8: leak", name, "its scale set is left"];
  }

  const liveRows = new Set(live.map(({ name }) => `runner#${name}`));
  for (const item of ledger.items()) {
    const [kind, name = ""] = item.sk.split("#");
    if (!item.pk.startsWith("pool#")) continue;
    if (pausedIn(item)?.paused) yield ["rule 4: pause never ends", item.pk, "it is still paused"];
    if (kind === "loss" && item.reviewAt !== undefined) yield ["re-run never decided", name, item.pk];
    if (kind === "job" || kind === "guess" || (kind === "runner" && !liveRows.has(item.sk))) {
      yield [
        "rule 4: dead row kept",
        name,
        `${item.pk}/${kind}: ${JSON.stringify(item.ending ?? item.status)}`,
      ];
    }
  }
}
