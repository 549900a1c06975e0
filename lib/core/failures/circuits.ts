import { unreachable } from "../lifecycle/former-targets.ts";
import type { Action } from "../model/actions.ts";
import type { Target } from "../model/pool.ts";
import type { Runner } from "../model/runner.ts";
import type { Circuit, CircuitKey, Snapshot } from "../model/snapshot.ts";
import { placeOf, type System } from "../observed/outages.ts";
import type { Millis } from "../util/time.ts";

const CLUSTER_CIRCUITS: readonly Circuit[] = ["pod-creation", "cluster", "sweep"];

function systemOf(circuit: Circuit): System {
  return CLUSTER_CIRCUITS.includes(circuit) ? "cluster" : "github";
}

/** The target that an action's calls go to. Undefined for one that goes wherever the pool is. */
export function targetOf(action: Action, runners: ReadonlyMap<string, Runner>): Target | undefined {
  if (action.kind === "forget-target") return action.target;
  if (action.kind === "drop-scale-set") return { cluster: "", namespace: "", scope: action.scope };
  return "runner" in action && action.runner !== undefined ? runners.get(action.runner)?.target : undefined;
}

export function circuitKey(
  circuit: Circuit,
  target: Target | undefined,
  present: Target | undefined,
): CircuitKey {
  if (!target) return circuit;
  const place = placeOf(systemOf(circuit), target);
  return present && place === placeOf(systemOf(circuit), present) ? circuit : `${circuit} ${place}`;
}

export function partsOf(key: string): { circuit: Circuit; place: string | undefined } {
  const [circuit, place] = key.split(" ");
  return { circuit: circuit as Circuit, place };
}

/** The audit asks a former target each minute whether it is back, so no pass need wait for it. */
export function isFutile(
  action: Action,
  circuit: Circuit,
  target: Target | undefined,
  snapshot: Snapshot,
  now: Millis,
): boolean {
  if (!target || !snapshot.target || action.kind === "forget-target") return false;
  return unreachable(target, snapshot, now).some(({ system }) => system === systemOf(circuit));
}
