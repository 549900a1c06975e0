import { nodeFacts } from "../../core/observed/node-facts.ts";
import { mergedNode } from "../../core/observed/observation.ts";
import type { Plan } from "../../core/plan.ts";
import type { Home } from "../../core/model/pool.ts";
import { same } from "../../core/util/same.ts";
import { isUnchecked, mergeSuspects, type Suspect, toShare } from "../../core/failures/suspects.ts";
import { standBack } from "../../ledger/ledger.ts";
import { slots } from "../../ledger/item-keys.ts";
import type { Pass } from "./pass.ts";

/**
 * Tells the cluster's other pools of the nodes that this one suspects, and learns of theirs. A pool that launches
 * nothing and suspects no node makes no call. True if the plan was made on less than is now known.
 */
export async function exchangeSuspects(pass: Pass, { actions, memory }: Plan): Promise<boolean> {
  const { pool, services } = pass;
  const planned = memory.suspects ?? [];
  const launches = actions.some(({ kind }) => kind === "launch" || kind === "create-pod");
  if (!pool || (planned.length === 0 && !launches) || same(planned, pass.exchangedSuspects)) return false;

  const now = pass.now();
  const slot = slots.suspects(pool.home.cluster);
  const stored = await services.ledger.read(slot);
  const resetAt = pass.orders.reset?.at ?? 0;
  const heard = (stored?.suspects ?? []).filter(({ at }) => at > resetAt);
  const suspects = await Promise.all(
    mergeSuspects([...planned, ...heard], now).map((suspect) =>
      isUnchecked(suspect, now) ? checked(pass, pool.home, suspect) : suspect,
    ),
  );
  if (toShare(suspects).length > 0) {
    await services.ledger.update(
      slot,
      (known) => ({
        suspects: toShare(mergeSuspects([...(known?.suspects ?? []), ...toShare(suspects)], now)),
      }),
      stored ?? "absent",
      standBack(services.runtime),
    );
  }
  pass.exchangedSuspects = suspects;
  if (same(suspects, planned)) return false;
  pass.memory.suspects = suspects;
  return true;
}

/** No pod of ours may be left on the node to show that it has gone, and beside Karpenter its likes are avoided too. */
async function checked(pass: Pass, home: Home, suspect: Suspect): Promise<Suspect> {
  const checkedAt = pass.now();
  const seen = await pass.lanes.run("cluster", async () =>
    nodeFacts(await pass.cluster(home, (cluster) => cluster.readNode(suspect.node)), checkedAt),
  );
  return seen ? { ...suspect, facts: mergedNode(suspect.facts, seen), checkedAt } : suspect;
}
