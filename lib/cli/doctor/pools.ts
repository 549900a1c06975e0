import { labelOverlaps } from "../../config/warnings.ts";
import { inWords } from "../../core/model/causes.ts";
import { standingOverrides } from "../../core/model/overrides.ts";
import { usesScaleSet } from "../../core/model/pool.ts";
import type { PoolState, RunnerVersion } from "../../core/model/pool-state.ts";
import type { ScaleSet } from "../../core/model/scale-set.ts";
import { STALE_AFTER } from "../../core/model/timings.ts";
import { deprecationInWords, UPDATE_THE_IMAGE } from "../../core/status/runner-version.ts";
import { span } from "../../core/util/span.ts";
import { count } from "../../core/util/text.ts";
import { DAY, type Millis, SECOND } from "../../core/util/time.ts";
import {
  type Check,
  type Finding,
  failed,
  needs,
  ok,
  skipped,
  type Verdict,
  warning,
} from "../../diagnostics/doctor/finding.ts";
import type { PoolOverview } from "../../diagnostics/inspect.ts";
import { itemKeys } from "../../ledger/item-keys.ts";
import type { Backend } from "../backend/backend.ts";

/** After a deploy or a repair, the schedule's next minute and the listener's next try must have come. */
const PATIENCE = 100 * SECOND;
const PACE = 2 * SECOND;
const WARN_AHEAD = 30 * DAY;

export interface PoolContext {
  installation: string;
  /** The first of these checks that failed, for anything that the pool depends on. */
  blocker(pool: PoolOverview, checks: Check[]): Check | undefined;
  onWait(): void;
}

export function checkLabels(pools: readonly PoolOverview[]): Finding[] {
  const overlaps = labelOverlaps(pools);
  return pools.map(({ name: subject }) => {
    const mine = overlaps.filter(({ owner }) => owner === subject);
    const verdict = mine[0]
      ? warning(
          `Runners of ${mine.map(({ taker }) => taker).join(", ")} can take its jobs that ask for [${mine[0].labels.join(", ")}].`,
          `Give pools.${subject} a label of its own, and use that in runs-on.`,
        )
      : ok("No other pool's runners can take its jobs.");
    return { check: "labels", subject, ...verdict };
  });
}

/** What the ledger shows of the functions' work on one pool. */
export async function checkPool(
  backend: Backend,
  pool: PoolOverview,
  context: PoolContext,
): Promise<Finding[]> {
  const { ledger, clock } = backend;
  const deadline = clock.now() + PATIENCE;
  const awaited = async <T>(read: () => Promise<T>, settled: (value: T) => boolean): Promise<T> => {
    for (;;) {
      const value = await read();
      if (settled(value) || clock.now() >= deadline) return value;
      context.onWait();
      await clock.sleep(PACE);
    }
  };
  const of = (check: Check, verdict: Verdict): Finding => ({ check, subject: pool.name, ...verdict });

  const unscheduled = context.blocker(pool, ["event-rules"]);
  const state = await awaited(
    () => ledger.read(itemKeys.state(pool.name)),
    (read) => unscheduled !== undefined || read?.counts !== undefined,
  );
  const { uninstall } = standingOverrides(state?.overrides, context.installation, clock.now());
  let reconciled = unscheduled ? needs(unscheduled) : judgeReconciled(state, clock.now());
  if (uninstall)
    reconciled = failed(
      `${uninstall.by} has uninstalled it, so it takes no jobs.`,
      "rollcall uninstall --undo",
    );

  const unfit = context.blocker(pool, ["pod"]) ?? (state?.counts ? undefined : "reconciler");
  const findings = [
    of("reconciler", reconciled),
    of("faults", unfit ? needs(unfit) : judgeFaults(pool.name, state)),
    of("runner-version", judgeVersion(state?.runnerVersion, clock.now())),
  ];
  if (!usesScaleSet(pool)) return findings;

  const launchesBlocked =
    unscheduled ??
    context.blocker(pool, [
      "credentials",
      "permissions",
      "rate-limit",
      "runner-group",
      "public-repositories",
    ]);
  if (launchesBlocked || uninstall)
    return [
      ...findings,
      of("scale-set", launchesBlocked ? needs(launchesBlocked) : skipped("It is uninstalled.")),
    ];
  const polled = await awaited(
    async () => judgeSet(await ledger.read(itemKeys.scaleSet(pool.name, pool.target.scope)), clock.now()),
    ({ result }) => result !== "failed",
  );
  return [...findings, of("scale-set", polled)];
}

function judgeReconciled(state: PoolState | undefined, now: Millis): Verdict {
  const fix =
    "Read the logs of the audit and reconciler functions, and check their throttles and the queue's trigger.";
  if (!state?.counts) return failed("The pool has never been reconciled.", fix);
  const age = Math.max(0, now - state.counts.at);
  const message = `The pool was last reconciled ${span(age)} ago.`;
  return age > STALE_AFTER ? failed(message, fix) : ok(message);
}

function judgeFaults(pool: string, state: PoolState | undefined): Verdict {
  const last = state?.counts?.faults.at(-1);
  if (!last) return ok("No fault stands.");
  const faults = `${count(state?.counts?.standingFaults ?? 1, "fault")}, the last because ${inWords(last)}`;
  const fix = `See rollcall why ${last.runner}, mend that, and run: rollcall reset ${pool}`;
  return state?.limit.pausedSince === undefined
    ? warning(`The pool has ${faults}.`, fix)
    : failed(`The pool is paused by ${faults}.`, fix);
}

function judgeVersion(known: RunnerVersion | undefined, now: Millis): Verdict {
  if (known?.deprecatedAt === undefined)
    return ok("No runner has been seen with a version whose support has an end date.");
  const message = deprecationInWords(known, known.deprecatedAt, now);
  if (known.deprecatedAt <= now) return failed(message, UPDATE_THE_IMAGE);
  return known.deprecatedAt - now <= WARN_AHEAD ? warning(message, UPDATE_THE_IMAGE) : ok(message);
}

function judgeSet(set: ScaleSet | undefined, now: Millis): Verdict {
  const readLog = "Read the listener function's log, and check its throttles.";
  if (set?.waitingReason) {
    const { message, blocksLaunches } = set.waitingReason;
    return failed(
      message,
      blocksLaunches ? "Do as it says. The listener tries again twice a minute." : readLog,
    );
  }
  if (!set?.report) return failed("The scale set has never been polled.", readLog);
  const age = Math.max(0, now - set.report.at);
  const message = `The scale set last answered a poll ${span(age)} ago.`;
  if (age > STALE_AFTER) return failed(message, readLog);
  return set.missingLabels
    ? warning(
        `GitHub did not store the scale set's labels ${set.missingLabels.join(", ")}.`,
        "Use the pool's first label alone in runs-on, or source: webhook.",
      )
    : ok(message);
}
