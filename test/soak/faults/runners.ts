import { MINUTE, type Millis } from "../../../lib/core/util/time.ts";
import type { Pod } from "../../../lib/sandbox/cluster/cluster.ts";
import type { Breakage, Interruption, SandboxPod } from "../../../lib/sandbox/cluster/ground-truth.ts";
import { isHit, poolOf } from "../../../lib/sandbox/runners.ts";
import type { Dice } from "../dice.ts";
import type { Trial } from "../trial.ts";
import { queueJobs } from "../workload.ts";
import { BLAME } from "./kinds.ts";

function livePods({ world }: Trial): SandboxPod[] {
  return world.clusters.pods.filter((pod) => world.runners.isLive(pod));
}

export function interrupt(trial: Trial, dice: Dice, how: Interruption): void {
  // A kubelet that cannot tear a pod down never reports the eviction, so nobody could tell it from a hang.
  const isReported = (pod: SandboxPod): boolean =>
    how !== "own-storage-limit" || !pod.breakages.has("stuck-terminating");
  const candidates = livePods(trial).filter((pod) => pod.node && !isHit(pod.node) && isReported(pod));
  if (candidates.length === 0) return;
  const pod = dice.pick(candidates);
  const { node } = pod;
  if (!node) return;
  const runners = how === "own-storage-limit" ? [pod.name] : [...node.pods].map(({ name }) => name);
  if (how === "own-storage-limit") trial.culprits.set(pod.name, poolOf(pod.object) ?? "");
  if (how === "spot-late") trial.lateWarnings.set(node.instanceId, { at: trial.now, runners });
  trial.fire(`interrupt ${how}`, `${node.name} ${node.instanceId} with ${runners.join(" ")}`);
  trial.world.clusters.holding(pod.name)?.interrupt(pod.name, how);
}

export function breakPool(trial: Trial, pool: string, how: Breakage, duration: Millis): void {
  const victims = new Set<string>();
  const selects = (pod: Pod): boolean => {
    const { name } = pod.metadata;
    if (poolOf(pod) !== pool) return false;
    if (!victims.has(name)) trial.fire(`break ${how}`, name);
    victims.add(name);
    if (BLAME[how] === "pool") trial.culprits.set(name, pool);
    return true;
  };
  const mends = trial.world.clusters.all.map((cluster) => cluster.breakPods(selects, how));
  trial.note(`${pool} is broken by ${how} for ${duration} ms`);
  if (how !== "stuck-terminating") trial.hinder(`launching in ${pool}`, duration);
  trial.emit("breakage", pool, how, duration, victims);
  for (const mend of mends) trial.after(duration, mend);
}

export function desert(trial: Trial, pool: string): void {
  breakPool(trial, pool, "crash", 8 * MINUTE);
  queueJobs(trial, { count: 6, labels: [pool], runs: MINUTE, cancelAfter: 5 * MINUTE });
}

export function spoilRunner(trial: Trial, dice: Dice, how: "dropped" | "deaf"): void {
  const { github } = trial.world;
  const candidates = livePods(trial).filter(({ name }) => {
    const registration = github.registration(name);
    return registration && (how === "dropped" || !registration.busy);
  });
  if (candidates.length === 0) return;
  const { name } = dice.pick(candidates);
  trial.fire(`runner ${how}`, name);
  if (how === "dropped") github.dropRegistration(name);
  else github.deafen(name);
}

export function doomRunnersAsTheyStart(trial: Trial, duration: Millis): void {
  const { github, clusters } = trial.world;
  const stop = github.onChange(({ kind, runner }) => {
    const node = kind === "job-started" ? clusters.pod(runner.name)?.node : undefined;
    if (!node || isHit(node)) return;
    trial.fire("runner doomed-in-hidden-job", runner.name);
    clusters.holding(runner.name)?.interrupt(runner.name, "rebalance");
  });
  trial.after(duration, stop);
  for (const pool of Object.keys(trial.setup.pools).filter((name) => name !== trial.setup.deserted)) {
    queueJobs(trial, { count: 3, labels: [pool], runs: 6 * MINUTE });
  }
}
