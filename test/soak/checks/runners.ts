import type { Runner } from "../../../lib/core/model/runner.ts";
import type { Millis } from "../../../lib/core/util/time.ts";
import { describe } from "../faults/calls.ts";
import { type Trial, timeOfDay } from "../trial.ts";

/** Rules 5, 6 and 7, at each call and each write of a runner's row. */
export function watchRunners(trial: Trial): void {
  const { github, clusters, host } = trial.world;
  const registeredAt = new Map<string, Millis>();
  const onlineAt = new Map<string, Millis>();
  github.onChange(({ kind, runner }) => {
    if (kind === "registered") registeredAt.set(runner.name, trial.now);
    if (kind === "online") onlineAt.set(runner.name, trial.now);
    // A restored table can hold a row of a runner that has since gone.
    if (kind === "removed") onlineAt.delete(runner.name);
  });

  let [killed, touched] = [0, 0];
  trial.on("effect", (call, invocation) => {
    if (!call.request) return;
    const killedBusy = clusters.total("killedBusy");
    const foreign = clusters.total("foreignWrites") + github.counters.foreignWrites;
    const subject = (): string => new URL(call.target).pathname.split("/").at(-1) ?? "";
    if (killedBusy > killed)
      trial.violate("rule 5: busy runner killed", subject(), describe(call, invocation));
    if (foreign > touched)
      trial.violate("rule 6: foreign object touched", subject(), describe(call, invocation));
    [killed, touched] = [killedBusy, foreign];
  });

  const checkGrace = (pool: string, { name, retirement }: Runner): void => {
    const online = onlineAt.get(name);
    const grace = host.deployment.pools.find((each) => each.name === pool)?.idleGrace;
    if (retirement?.cause !== "surplus" || online === undefined || grace === undefined) return;
    const age = retirement.at - online;
    if (age <= trial.clockError || age >= grace - trial.clockError) return;
    trial.violate(
      "rule 5: retired within idleGrace",
      name,
      `online at ${timeOfDay(online)}, retired ${age} ms later`,
    );
  };

  /** What the ending takes to be gone, if that was there before the ending and still is. */
  const wronglyMissed = ({ name, ending, pod: own }: Runner): string | undefined => {
    const pod = clusters.pod(name);
    // A creation that was stalled can land after the runner's own pod has gone, and is another pod.
    if (own && own.uid !== pod?.object.metadata.uid) return undefined;
    if (!pod || !ending || ending.kind === "finished" || !trial.world.runners.isLive(pod)) return undefined;
    const before = ending.at - trial.clockError;
    if ((ending.cause === "vanished" || ending.cause === "stray") && pod.createdAt < before) return "pod";
    if (ending.cause === "node-gone" && pod.node && !pod.node.gone) return "node";
    const registered = github.registration(name) && (registeredAt.get(name) ?? Infinity) < before;
    return ending.cause === "deregistered" && registered ? "registration" : undefined;
  };

  trial.on("runner", (pool, runner) => {
    const { name, ending } = runner;
    if (trial.foreignNames.has(name))
      trial.violate("rule 6: foreign runner counted", name, `it has a row in ${pool}`);
    checkGrace(pool, runner);
    const missed = ending && wronglyMissed(runner);
    if (missed)
      trial.violate(
        "rule 7: live runner taken for gone",
        name,
        `its ${missed} exists: ${JSON.stringify(ending)}`,
      );
  });
}

/** Before any job or fault, each pool has launched its minimum, whatever the foreign runners do. */
export function checkWarmUp(trial: Trial): void {
  const check =
    trial.foreignNames.size > 0 ? "rule 6: foreign runner counted" : "rule 1: pool not at its minimum";
  for (const [name, { launched }] of Object.entries(trial.world.result().pools)) {
    const minimum = trial.setup.pools[name]?.minRunners;
    if (launched !== minimum)
      trial.violate(check, name, `${launched} launches with no job, for a minimum of ${minimum}`);
  }
}
