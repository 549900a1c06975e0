import type { Action } from "../model/actions.ts";
import { unreachable } from "../lifecycle/former-targets.ts";
import { placeOf, type System } from "../observed/outages.ts";
import type { Home } from "../model/pool.ts";
import type { Runner } from "../model/runner.ts";
import type { Lane, LaneKey, Snapshot } from "../model/snapshot.ts";
import type { Millis } from "../util/time.ts";

const CLUSTER_LANES: readonly Lane[] = ["pod-creation", "cluster", "sweep"];

function systemOf(lane: Lane): System {
  return CLUSTER_LANES.includes(lane) ? "cluster" : "github";
}

/** The home that an action's calls go to. Undefined for one that goes wherever the pool is. */
export function homeOf(action: Action, runners: ReadonlyMap<string, Runner>): Home | undefined {
  if (action.kind === "forget-home") return action.home;
  if (action.kind === "drop-scale-set") return { cluster: "", namespace: "", scope: action.scope };
  return "runner" in action && action.runner !== undefined ? runners.get(action.runner)?.home : undefined;
}

export function laneKey(lane: Lane, home: Home | undefined, present: Home | undefined): LaneKey {
  if (!home) return lane;
  const place = placeOf(systemOf(lane), home);
  return present && place === placeOf(systemOf(lane), present) ? lane : `${lane} ${place}`;
}

export function partsOf(key: string): { lane: Lane; place: string | undefined } {
  const [lane, place] = key.split(" ");
  return { lane: lane as Lane, place };
}

/** The audit asks a former home each minute whether it is back, so no pass need wait for it. */
export function isFutile(
  action: Action,
  lane: Lane,
  home: Home | undefined,
  snapshot: Snapshot,
  now: Millis,
): boolean {
  if (!home || !snapshot.home || action.kind === "forget-home") return false;
  return unreachable(home, snapshot, now).some(({ system }) => system === systemOf(lane));
}
