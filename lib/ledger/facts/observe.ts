import { instancesOf, withJobNode, withJobPod, withoutJobPod } from "../../core/observed/job-pods.ts";
import type { KubernetesEvent, Pod } from "../../core/observed/kubernetes-objects.ts";
import type { NodeFacts } from "../../core/observed/node-facts.ts";
import {
  type RegistrationSighting,
  withEventsRead,
  withNode,
  withPod,
  withPodRead,
  withRegistration,
} from "../../core/observed/observation.ts";
import { podFacts } from "../../core/observed/pod-facts.ts";
import type { Runner } from "../../core/model/runner.ts";
import { latest, type Millis } from "../../core/util/time.ts";
import type { Ledger, Stored } from "../ledger.ts";
import { slots } from "../item-keys.ts";
import { linkInstance } from "./record-notice.ts";

/** Only a read by name can find that something is gone. `at` is when the question was asked. */
export type Sighting = { at: Millis } & (
  | { of: "listed-pod"; pod: Pod }
  | { of: "pod"; pod: Pod | undefined }
  | { of: "events"; events: KubernetesEvent[] | undefined }
  | { of: "node"; node: NodeFacts }
  | { of: "job-pod"; pod: Pod }
  | { of: "missing-job-pod"; name: string }
  | { of: "job-node"; name: string; node: NodeFacts }
  | { of: "listed-registration"; registration: RegistrationSighting }
  | { of: "registration"; registration: RegistrationSighting | undefined }
);

/** Records what was seen of a runner. Writes nothing if it is no news, or if the row has gone. */
export async function observe(
  ledger: Ledger,
  pool: string,
  runner: Stored<Runner>,
  sightings: readonly Sighting[],
  onNotices?: () => void,
): Promise<Stored<Runner> | undefined> {
  let noticed = false;
  for (const sighting of sightings) {
    const instance = newInstance(runner, sighting);
    // Before the row has the instance, so that a death in between leaves the link to be made again.
    if (instance && (await linkInstance(ledger, pool, instance, sighting.at))) noticed = true;
  }
  const row = await ledger.update(
    slots.runner(pool, runner.name),
    (known) => known && sightings.reduce(withSighting, known),
    runner,
  );
  if (noticed) onNotices?.();
  return row;
}

function newInstance(runner: Runner, sighting: Sighting): string | undefined {
  if (sighting.of === "node") return runner.node?.instance ? undefined : sighting.node.instance;
  const instance = sighting.of === "job-node" ? sighting.node.instance : undefined;
  return instance && !instancesOf(runner).includes(instance) ? instance : undefined;
}

export function withSighting(runner: Runner, sighting: Sighting): Runner {
  const { at } = sighting;
  switch (sighting.of) {
    case "listed-pod":
      return withPod(runner, podFacts(sighting.pod, at), at);
    case "pod":
      return withPodRead(runner, sighting.pod && podFacts(sighting.pod, at), at);
    case "events":
      return withEventsRead(runner, sighting.events, at);
    case "node":
      return withNode(runner, sighting.node);
    case "job-pod":
      return withJobPod(runner, sighting.pod, at);
    case "missing-job-pod":
      return withoutJobPod(runner, sighting.name, at);
    case "job-node":
      return withJobNode(runner, sighting.name, sighting.node);
    case "listed-registration":
      return withRegistration(runner, sighting.registration, at);
    case "registration": {
      const seen = sighting.registration ?? { state: "gone" };
      const settles = runner.ending?.kind === "unsettled" && at >= (runner.endedAt ?? at);
      return {
        ...withRegistration(runner, seen, at),
        registrationReadAt: latest(at, runner.registrationReadAt),
        stateAfterStop: runner.stateAfterStop ?? (settles ? seen.state : undefined),
      };
    }
  }
}
