import type { Spill } from "../../core/scaling/overflow.ts";
import type { Pool } from "../../core/model/pool.ts";
import { type GroupAccess, groupKey } from "../../core/scaling/runner-group.ts";
import { same } from "../../core/util/same.ts";
import { type Millis, SECOND } from "../../core/util/time.ts";
import { slots } from "../../ledger/item-keys.ts";
import type { Pass } from "./pass.ts";

const REWRITE_AFTER = 45 * SECOND;

/** The pool that takes this one's overflow, with whose jobs it can get if there are any to hand over. */
export async function overflowTarget(pass: Pass): Promise<{ pool: Pool; group?: GroupAccess } | undefined> {
  const { ledger, runtime } = pass.services;
  const pool = runtime.deployment.pools.find(({ name }) => name === pass.pool?.overflowTo);
  const group = pool && pass.partition.jobs.size > 0 ? await ledger.read(slots.group(pool.name)) : undefined;
  return pool && { pool, group: group?.key === groupKey(pool) ? group : undefined };
}

/** Tells the pool that takes this one's overflow what that is, as of `at`. It is woken only for news. */
export async function sendOverflow(pass: Pass, spill: Spill | undefined, at: Millis): Promise<void> {
  const { ledger, runtime } = pass.services;
  const target = pass.pool?.overflowTo;
  const sent = pass.state.spilled;
  const news = !same(spill, sent?.spill);
  if (target === undefined || !(news || (sent && at - sent.at >= REWRITE_AFTER))) return;

  const slot = slots.overflow(target, pass.owner.pool);
  if (spill) await ledger.overwrite(slot, { ...spill, from: pass.owner.pool, at });
  else await ledger.remove(slot);
  pass.memory.spilled = spill && { spill, at };
  if (news) await runtime.queue.send({ pool: target });
}
