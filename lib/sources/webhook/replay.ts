import type { GitHubClient } from "../../clients/github/client.ts";
import { type DeliveryAttempt, listDeliveries, readDelivery } from "../../clients/github/deliveries.ts";
import { MINUTE, SECOND } from "../../core/util/time.ts";
import { itemKeys } from "../../ledger/item-keys.ts";
import type { ReplayState } from "../../ledger/kinds/recovery.ts";
import { settleAll } from "../../runtime/settle.ts";
import { TransientError } from "../../runtime/transient-error.ts";
import type { Recovery } from "../source.ts";

/** An attempt that times out is listed 10 s after it began, behind later ones. */
const SETTLED_AFTER = 15 * SECOND;
/** What is older has been found by the sweep, or soon will be. */
const HORIZON = 30 * MINUTE;
/** The ledger forgets a completed job after five minutes, and a later replay would bring it back. */
const TRUSTED_FOR = 4 * MINUTE;
const PAGES_PER_AUDIT = 20;
const BATCH = 16;

interface Listed extends DeliveryAttempt {
  /** The cursor of its page, if GitHub lists the oldest first. */
  cursor: string | undefined;
}

/** Records the failed deliveries' events. Asking GitHub to send them again would need the webhook to be well. */
export async function replay(github: GitHubClient, recovery: Recovery): Promise<void> {
  const { ledger, clock } = recovery;
  // The log is the App's: a token has none, and all of an App's scopes have the same.
  const app = await github.appName();
  if (app === undefined || !recovery.claimDeliveries(app)) return;
  const itemKey = itemKeys.replay(app);
  const stored = await ledger.read(itemKey);
  let state: ReplayState = stored ?? {};
  const now = clock.now();

  const listed = await listSince(github, state, now);
  if (!listed) state = { ...state, cursor: undefined };
  const delivered = new Set(listed?.filter(({ succeeded }) => succeeded).map(({ guid }) => guid));
  const unsettled = listed?.findIndex(({ at }) => now - at < SETTLED_AFTER) ?? -1;
  const settled = (unsettled < 0 ? listed : listed?.slice(0, unsettled)) ?? [];
  const failed = settled.filter(
    ({ event, guid, at }) => event === "workflow_job" && !delivered.has(guid) && now - at < HORIZON,
  );
  const reached = (last: Listed | undefined): ReplayState =>
    last ? { afterId: last.id.toString(), cursor: last.cursor } : state;

  let skipped: unknown;
  try {
    for (let done = 0; done < failed.length; done += BATCH) {
      if (!recovery.hasTime()) return;
      const batch = failed.slice(done, done + BATCH);
      await settleAll(
        batch.map((attempt) =>
          replayOne(github, recovery, attempt).catch((error: unknown) => {
            // One that GitHub keeps failing to show is left to the sweep, or it would hold up all after it.
            const hopeless =
              error instanceof TransientError &&
              error.retryAt === undefined &&
              now - attempt.at > TRUSTED_FOR;
            if (!hopeless) throw error;
            skipped = error;
          }),
        ),
      );
      state = reached(batch.at(-1));
    }
    state = reached(settled.at(-1));
    if (skipped) throw skipped;
  } finally {
    await ledger.update(itemKey, () => state, stored ?? "absent");
  }
}

async function replayOne(github: GitHubClient, recovery: Recovery, attempt: Listed): Promise<void> {
  const at = recovery.clock.now();
  const job = await readDelivery(github, attempt.id, at);
  if (!job) return;
  if (job.status === "completed" || at - attempt.at < TRUSTED_FOR)
    return recovery.record(job, { via: "event", at });
  const current = await recovery.reread(job);
  if (current)
    await recovery.record(
      { ...job, ...current, labels: job.labels, isPublic: job.isPublic },
      { via: "read", at },
    );
}

/** The attempts after the last one handled, oldest first. GitHub does not say in which order it lists them. */
async function listSince(
  github: GitHubClient,
  state: ReplayState,
  now: number,
): Promise<Listed[] | undefined> {
  const afterId = BigInt(state.afterId ?? 0);
  const listed: Listed[] = [];
  let { cursor } = state;
  let oldestFirst = cursor !== undefined;
  for (let pages = 0; pages < PAGES_PER_AUDIT; pages++) {
    const page = await listDeliveries(github, cursor);
    if (!page) return undefined;
    const [first, last] = [page.attempts[0], page.attempts.at(-1)];
    if (!first || !last) break;
    oldestFirst ||= first.id < last.id;
    for (const attempt of page.attempts)
      if (attempt.id > afterId) listed.push({ cursor: oldestFirst ? cursor : undefined, ...attempt });
    if (page.next === undefined || (!oldestFirst && (last.id <= afterId || now - last.at >= HORIZON))) break;
    cursor = page.next;
  }
  return listed.sort((a, b) => (a.id < b.id ? -1 : 1));
}
