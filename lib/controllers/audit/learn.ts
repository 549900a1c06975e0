import pLimit from "p-limit";
import { samplesFrom, withSample } from "../../core/look-ahead/learn.ts";
import { FOLLOWS_WITHIN } from "../../core/model/look-ahead.ts";
import { STALE_AFTER } from "../../core/model/timings.ts";
import { groupBy } from "../../core/util/group-by.ts";
import { MINUTE, type Millis, SECOND } from "../../core/util/time.ts";
import { itemKeys, timingsPartition } from "../../ledger/item-keys.ts";
import { timing } from "../../ledger/kinds/look-ahead.ts";
import { LEDGER_WIDTH } from "../../ledger/ledger.ts";
import { pathOf } from "../../ledger/reading.ts";
import { settleAll } from "../../runtime/settle.ts";
import { messageOf } from "../../runtime/transient-error.ts";
import type { Audit } from "./context.ts";

/** For a job's followers to be queued, and for word of them to come. */
const TIME_TO_HEAR = FOLLOWS_WITHIN + 20 * SECOND;

/** Learns from the jobs that have ended in each whole minute. Learning twice does no harm, so how far it has come is not stored. */
export class Learner {
  private learnedUntil = 0;

  /** What fails is tried again at the next audit. */
  learn(audit: Audit): Promise<void> {
    return this.catchUp(audit).catch((error) =>
      audit.runtime.log.warn(`Could not look ahead from the last jobs: ${messageOf(error)}`),
    );
  }

  private async catchUp({ runtime, ledger, hasTime }: Audit): Promise<void> {
    if (!runtime.deployment.pools.some(({ lookAhead }) => lookAhead)) return;
    const until = Math.floor((runtime.clock.now() - TIME_TO_HEAR) / MINUTE) * MINUTE;
    const from = Math.max(this.learnedUntil, until - STALE_AFTER);
    if (from >= until || !hasTime()) return;
    // The minute after has the last followers.
    const minutes: Millis[] = [];
    for (let at = from; at <= until; at += MINUTE) minutes.push(at);
    const timings = await Promise.all(minutes.map((at) => ledger.list(timingsPartition(at), timing)));

    const learned = samplesFrom(timings.flat()).filter(({ job }) => job.at < until);
    const buckets = groupBy(learned, ({ job }) => pathOf(itemKeys.bucket(job)));
    const limit = pLimit(LEDGER_WIDTH);
    const store = async (samples: (typeof buckets)[number]): Promise<void> => {
      if (!hasTime()) return;
      await ledger.update(itemKeys.bucket(samples[0].job), (known) =>
        samples.reduce((bucket, { job, sample }) => withSample(bucket, job, sample), known),
      );
    };
    await settleAll(buckets.map((samples) => limit(store, samples)));
    if (hasTime()) this.learnedUntil = until;
  }
}
