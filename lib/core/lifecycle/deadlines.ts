import type { Outage } from "../model/health.ts";
import type { PodFacts } from "../model/pod.ts";
import type { Pool } from "../model/pool.ts";
import type { Ending, Runner } from "../model/runner.ts";
import { NODE_PATIENCE } from "../model/timings.ts";
import { runsOutAt } from "../observed/outages.ts";
import { earliest, latest, MINUTE, type Millis } from "../util/time.ts";

const WAITING_GRACE = 2 * MINUTE;
/** A busy runtime, or a node that is adding addresses, gets over it sooner than this. */
const NODE_GRACE = MINUTE;
/** A JIT config may expire unused, so a pod that still waits is exchanged for a new one. */
const WAIT_LIMIT = 30 * MINUTE;
const OFFLINE_LIMIT = 3 * MINUTE;
/** The ending that the runner comes to if nothing changes, and when. */
export function deadlineOf(
  runner: Runner,
  pool: Pool,
  outages: readonly Outage[],
  awaitsNode: boolean,
): Ending | undefined {
  const { launch, pod, registration } = runner;
  if (launch.stage === "planned") return undefined;

  const waitingReason = pod?.waitingReason;
  if (waitingReason?.blame === "pool") {
    const { cause, detail, since } = waitingReason;
    return {
      kind: "fault",
      cause,
      detail,
      at: runsOutAt(
        since,
        WAITING_GRACE,
        outages.filter(({ system }) => system === "cluster"),
      ),
    };
  }
  if (pod?.scheduledAt === undefined) {
    const cause = waitingReason?.cause ?? "unschedulable";
    const limit: Ending = {
      kind: "waiting",
      cause,
      detail: waitingReason?.detail,
      at: launch.podAt + WAIT_LIMIT,
    };
    if (awaitsNode) return limit;
    if (pool.fallback && !runner.fallback && waitingReason?.cause === "unschedulable") {
      return {
        kind: "waiting",
        cause: "no-capacity",
        detail: waitingReason.detail,
        at: launch.podAt + pool.fallback.after,
      };
    }
    return earliest<Ending>([
      limit,
      // A suspect node is better than none.
      runner.avoids &&
        waitingReason && { kind: "waiting", cause: "avoided-nodes", at: launch.podAt + NODE_PATIENCE },
    ]);
  }
  if (launch.stage === "created") return undefined;

  if (registration?.firstOnlineAt === undefined) {
    const at = runsOutAt(
      latest(pod.scheduledAt, launch.secretAt, runner.releasedAt),
      pool.startTimeout,
      outages,
    );
    if (!waitingReason) return timedOut(pod, at);
    const { cause, detail, since } = waitingReason;
    // If the pod is on another node already and fares no better, the whole cluster is short of addresses.
    const movesOn = cause === "runtime-failed" || (cause === "no-network" && !runner.avoids);
    return {
      kind: "waiting",
      cause,
      detail,
      at: movesOn ? Math.min(at, runsOutAt(since, NODE_GRACE, outages)) : at,
    };
  }
  return registration.state === "offline"
    ? { kind: "dropped", cause: "offline", at: runsOutAt(registration.since, OFFLINE_LIMIT, outages) }
    : undefined;
}

/** Only a container that has run is evidence against the template. */
function timedOut({ startedAt, initializing, node }: PodFacts, at: Millis): Ending {
  const ending = (kind: "fault" | "waiting", what: string): Ending => ({
    kind,
    cause: "start-timeout",
    detail: `${what}, on node ${node}`,
    at,
  });
  if (startedAt !== undefined) return ending("fault", "its container ran, but never reached GitHub");
  if (initializing) return ending("fault", `it was still waiting for init container ${initializing}`);
  return ending("waiting", "its container never started");
}
