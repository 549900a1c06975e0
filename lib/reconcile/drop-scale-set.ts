import type { ScaleSet } from "../core/scale-set.ts";
import { MINUTE } from "../core/time.ts";
import { isMissing, unless } from "../github/actions-service.ts";
import { SetSession } from "../github/set-session.ts";
import { keepRow } from "../ledger/partition.ts";
import { slots } from "../ledger/slots.ts";
import { Obstructed } from "../obstructed.ts";
import type { Pass } from "./pass.ts";

/** Time for a session of our own listener's to be stored, or to lapse. */
const PATIENCE = 2 * MINUTE;

/** A set that was adopted, or that someone else now polls, is only let go of. */
export async function dropScaleSet(pass: Pass, scope: string): Promise<void> {
  const { ledger, runtime } = pass.services;
  const { pool } = pass.owner;
  const set = pass.partition.scaleSets.get(scope);
  if (set?.origin === "created") {
    if (await deleteSet(pass, set)) runtime.log.info("Deleted the pool's scale set", { pool, scope });
    else if (pass.now() - (pass.lanes.obstacles.routine?.since ?? pass.now()) < PATIENCE)
      throw new Obstructed("github-refused", "the scale set is still in use");
    else runtime.log.warn("Left the pool's scale set, which is in other hands", { pool, scope });
  }
  const slot = slots.scaleSet(pool, scope);
  keepRow(
    pass.partition.scaleSets,
    scope,
    (await ledger.remove(slot, set)) ? undefined : await ledger.read(slot),
  );
}

/** False if it is being created, or another session is open on it. */
async function deleteSet({ lease, services }: Pass, { scope, id, session }: ScaleSet): Promise<boolean> {
  if (id === undefined) return false;
  const { sets } = services.connections.scaleSets(scope);
  await lease.cover();
  const isFree = await SetSession.take(sets.service, id, session?.id, "rollcall").then(
    Boolean,
    unless(isMissing),
  );
  await lease.cover();
  if (isFree) await sets.remove(id);
  return isFree !== false;
}
