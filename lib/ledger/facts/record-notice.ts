import type { InstanceNotices, Notices } from "../../core/model/node.ts";
import { mergeNotices } from "../../core/observed/notices.ts";
import { same } from "../../core/util/same.ts";
import { DAY, type Millis } from "../../core/util/time.ts";
import { itemKeys } from "../item-keys.ts";
import type { Ledger } from "../ledger.ts";

// A notice may come before or after we learn that the instance is ours. Both meet in the instance's item, and
// whichever comes second copies the notices into the pool's partition.

/** Returns the pools to wake. */
export async function recordNotice(
  ledger: Ledger,
  id: string,
  observed: Notices,
  now: Millis,
): Promise<string[]> {
  // Most instances are not ours, and their later notices say nothing new: those cost a read and no write.
  const instance = await ledger.update(itemKeys.instance(id), (known) => {
    const notices = mergeNotices(known?.notices ?? {}, observed);
    return known && same(known.notices, notices) ? known : { pools: [], ...known, notices, touchedAt: now };
  });
  if (!instance) return [];
  await Promise.all(instance.pools.map((pool) => copyNotices(ledger, pool, id, instance.notices, now)));
  return instance.pools;
}

/** True if the instance has had notices, which the pool now has too. */
export async function linkInstance(ledger: Ledger, pool: string, id: string, now: Millis): Promise<boolean> {
  const instance = await ledger.update(itemKeys.instance(id), (known) =>
    known?.pools.includes(pool) && now - known.touchedAt < DAY
      ? known
      : { notices: {}, ...known, pools: [...new Set([...(known?.pools ?? []), pool])], touchedAt: now },
  );
  if (!instance || Object.keys(instance.notices).length === 0) return false;
  await copyNotices(ledger, pool, id, instance.notices, now);
  return true;
}

async function copyNotices(
  ledger: Ledger,
  pool: string,
  instance: string,
  notices: Notices,
  now: Millis,
): Promise<void> {
  const merge = (known: InstanceNotices | undefined): InstanceNotices => ({
    instance,
    notices: mergeNotices(known?.notices ?? {}, notices),
    copiedAt: now,
  });
  await ledger.update(itemKeys.notices(pool, instance), merge, "absent");
}
