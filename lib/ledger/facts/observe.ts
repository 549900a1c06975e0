import type { NodeFacts } from "../../core/model/node.ts";
import type { Runner } from "../../core/model/runner.ts";
import { instancesOf, withJobNode, withJobPod, withoutJobPod } from "../../core/observed/job-pods.ts";
import type { KubernetesEvent, Pod } from "../../core/observed/kubernetes-objects.ts";
import {
  type RegistrationObservation,
  withEventsRead,
  withNode,
  withPod,
  withPodRead,
  withRegistration,
} from "../../core/observed/observation.ts";
import { podFacts } from "../../core/observed/pod-facts.ts";
import { latest, type Millis } from "../../core/util/time.ts";
import { itemKeys } from "../item-keys.ts";
import type { Ledger, Stored } from "../ledger.ts";
import { linkInstance } from "./record-notice.ts";

/** Only a read by name can find that something is gone. `at` is when the question was asked. */
export type Observation = { at: Millis } & (
  | { of: "listed-pod"; pod: Pod }
  | { of: "pod"; pod: Pod | undefined }
  | { of: "events"; events: KubernetesEvent[] | undefined }
  | { of: "node"; node: NodeFacts }
  | { of: "job-pod"; pod: Pod }
  | { of: "missing-job-pod"; name: string }
  | { of: "job-node"; name: string; node: NodeFacts }
  | { of: "listed-registration"; registration: RegistrationObservation }
  | { of: "registration"; registration: RegistrationObservation | undefined }
);

/** Records what was seen of a runner. Writes nothing if nothing has changed, or if the row has gone. */
export async function observe(
  ledger: Ledger,
  pool: string,
  runner: Stored<Runner>,
  observations: readonly Observation[],
  onNotices?: () => void,
): Promise<Stored<Runner> | undefined> {
  let noticed = false;
  for (const observation of observations) {
    const instance = instanceToLink(runner, observation);
    // Before the row has the instance, so that a death in between leaves the link to be made again.
    if (instance && (await linkInstance(ledger, pool, instance, observation.at))) noticed = true;
  }
  const row = await ledger.update(
    itemKeys.runner(pool, runner.name),
    (known) => known && observations.reduce(withObservation, known),
    runner,
  );
  if (noticed) onNotices?.();
  return row;
}

function instanceToLink(runner: Runner, observation: Observation): string | undefined {
  // Before its exit is called a fault, in case the instance's item was damaged and a notice did not reach the pool.
  if (observation.of === "registration" && runner.ending?.kind === "unsettled") return runner.node?.instance;
  if (observation.of === "node") return runner.node?.instance ? undefined : observation.node.instance;
  const instance = observation.of === "job-node" ? observation.node.instance : undefined;
  return instance && !instancesOf(runner).includes(instance) ? instance : undefined;
}

export function withObservation(runner: Runner, observation: Observation): Runner {
  const { at } = observation;
  switch (observation.of) {
    case "listed-pod":
      return withPod(runner, podFacts(observation.pod, at), at);
    case "pod":
      return withPodRead(runner, observation.pod && podFacts(observation.pod, at), at);
    case "events":
      return withEventsRead(runner, observation.events, at);
    case "node":
      return withNode(runner, observation.node);
    case "job-pod":
      return withJobPod(runner, observation.pod, at);
    case "missing-job-pod":
      return withoutJobPod(runner, observation.name, at);
    case "job-node":
      return withJobNode(runner, observation.name, observation.node);
    case "listed-registration":
      return withRegistration(runner, observation.registration, at);
    case "registration": {
      const seen = observation.registration ?? { state: "gone" };
      const settles = runner.ending?.kind === "unsettled" && at >= (runner.endedAt ?? at);
      return {
        ...withRegistration(runner, seen, at),
        registrationReadAt: latest(at, runner.registrationReadAt),
        stateAfterStop: runner.stateAfterStop ?? (settles ? seen.state : undefined),
      };
    }
  }
}
