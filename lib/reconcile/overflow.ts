import type { Spill } from "../core/overflow.ts";
import { same } from "../core/same.ts";
import { type Millis, SECOND } from "../core/time.ts";
import { slots } from "../ledger/slots.ts";
import type { Pass } from "./pass.ts";

const REWRITE_AFTER = 45 * SECOND;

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
