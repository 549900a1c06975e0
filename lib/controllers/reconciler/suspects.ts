import { isUnchecked, mergeSuspects, toShare } from "../../core/failures/suspects.ts";
import type { Suspect } from "../../core/model/node.ts";
import type { Target } from "../../core/model/pool.ts";
import { nodeFacts } from "../../core/observed/node-facts.ts";
import { mergedNode } from "../../core/observed/observation.ts";
import type { Plan } from "../../core/plan.ts";
import { same } from "../../core/util/same.ts";
import { itemKeys } from "../../ledger/item-keys.ts";
import { conflictBackoff } from "../../ledger/ledger.ts";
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
  const itemKey = itemKeys.suspects(pool.target.cluster);
  const stored = await services.ledger.read(itemKey);
  const resetAt = pass.overrides.reset?.at ?? 0;
  const heard = (stored?.suspects ?? []).filter(({ at }) => at > resetAt);
  const suspects = await Promise.all(
    mergeSuspects([...planned, ...heard], now).map((suspect) =>
      isUnchecked(suspect, now) ? checked(pass, pool.target, suspect) : suspect,
    ),
  );
  if (toShare(suspects).length > 0) {
    await services.ledger.update(
      itemKey,
      (known) => ({
        suspects: toShare(mergeSuspects([...(known?.suspects ?? []), ...toShare(suspects)], now)),
      }),
      stored ?? "absent",
      conflictBackoff(services.runtime),
    );
  }
  pass.exchangedSuspects = suspects;
  if (same(suspects, planned)) return false;
  pass.memory.suspects = suspects;
  return true;
}

/** No pod of ours may be left on the node to show that it has gone, and beside Karpenter its likes are avoided too. */
async function checked(pass: Pass, target: Target, suspect: Suspect): Promise<Suspect> {
  const checkedAt = pass.now();
  const seen = await pass.breakers.run("cluster", async () =>
    nodeFacts(await pass.cluster(target, (cluster) => cluster.readNode(suspect.node)), checkedAt),
  );
  return seen ? { ...suspect, facts: mergedNode(suspect.facts, seen), checkedAt } : suspect;
}
