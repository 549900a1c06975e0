import { scaleSetMark } from "../../core/model/names.ts";
import { firstLabel, type Pool } from "../../core/model/pool.ts";
import type { ScaleSet } from "../../core/model/scale-set.ts";
import { DEFAULT_GROUP_ID, runnerGroupOf } from "../../core/model/scope.ts";
import { unless } from "./protocol/actions-service.ts";
import type { RemoteSet, ScaleSets, SetSpec } from "./protocol/scale-sets.ts";

import { SetBlocked } from "./waiting-reason.ts";

export type Identity = Pick<ScaleSet, "origin" | "id" | "groupId" | "name">;

export interface Provisioned extends Identity {
  set: RemoteSet;
  wanted: SetSpec;
}

export function labelsMissingFrom(labels: readonly string[], wanted: readonly string[]): string[] {
  const present = new Set(labels.map((label) => label.toLowerCase()));
  return wanted.filter((label) => !present.has(label.toLowerCase()));
}

function isNamed(set: RemoteSet, name: string): boolean {
  return set.name.toLowerCase() === name.toLowerCase();
}

export async function groupIdOf(sets: ScaleSets, pool: Pool): Promise<number> {
  const group = runnerGroupOf(pool);
  return group === undefined ? DEFAULT_GROUP_ID : sets.groupId(group);
}

/** Finds the pool's set, or creates it once `intend` has stored that it may exist. */
export async function provision(
  sets: ScaleSets,
  deploymentId: string,
  pool: Pool,
  known: Identity,
  intend: (identity: Identity) => Promise<void>,
): Promise<Provisioned> {
  const groupId = await groupIdOf(sets, pool);
  const name = firstLabel(pool);
  const plain: SetSpec = { name, groupId, labels: pool.labels };
  const marked: SetSpec = { ...plain, labels: [...pool.labels, scaleSetMark(deploymentId)] };

  const last = known.id === undefined ? undefined : await sets.read(known.id);
  // A pool with a new runsOn renames its set, unless another has that name.
  const found = last && isNamed(last, name) ? last : ((await sets.find(plain)) ?? last);
  if (!found) {
    await intend({ origin: "created", id: undefined, groupId, name });
    const set = await sets.save(marked);
    return { origin: "created", id: set.id, set, wanted: marked };
  }
  // With no id and no mark it is probably ours, from a lost reply on a server that drops labels. It may not be.
  const probably = known.origin && known.id === undefined ? "adopted" : undefined;
  const remembered = known.id === found.id ? known.origin : probably;
  const origin = found.labels.includes(scaleSetMark(deploymentId)) ? "created" : remembered;
  if (!origin && !pool.adoptScaleSet) {
    throw new SetBlocked(
      "scale-set-foreign",
      `A scale set named ${name} exists, and Rollcall did not create it. Set adoptScaleSet: true to take it over, or give the pool another name or runsOn.`,
    );
  }
  return {
    origin: origin ?? "adopted",
    id: found.id,
    set: found,
    wanted: origin === "created" ? marked : plain,
  };
}

/** The set, once it follows the configuration as far as GitHub lets it. */
export async function conform(sets: ScaleSets, { set, wanted }: Provisioned): Promise<RemoteSet> {
  const differences = [
    ...labelsMissingFrom(set.labels, wanted.labels),
    ...labelsMissingFrom(wanted.labels, set.labels),
  ];
  return set.groupId === wanted.groupId && isNamed(set, wanted.name) && differences.length === 0
    ? set
    : ((await sets.save(wanted, set.id).catch(unless(() => true))) ?? set);
}
