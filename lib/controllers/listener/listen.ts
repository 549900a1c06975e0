import { setMaxListeners } from "node:events";
import pLimit from "p-limit";
import { podSelector } from "../../clients/kubernetes/objects.ts";
import { configurationHash, JOB_POD_LABEL, poolFinder, randomId } from "../../core/model/names.ts";
import { makesJobPods } from "../../core/model/pod-options.ts";
import { type Deployment, type Target, usesScaleSet } from "../../core/model/pool.ts";
import { hadJob } from "../../core/model/runner.ts";
import { MINUTE, type Millis, SECOND } from "../../core/util/time.ts";
import { knownPools, namespacesOf } from "../../ledger/facts/list-pool.ts";
import type { Ledger } from "../../ledger/ledger.ts";
import { viewPartition } from "../../ledger/partition.ts";
import type { Clock, Runtime } from "../../runtime/runtime.ts";
import { settleAll, waitAtMost } from "../../runtime/settle.ts";
import type { Connections } from "../../sources/connections.ts";
import { Poller } from "../../sources/scale-set/poller.ts";
import { ClusterView } from "./cluster-view.ts";
import { follow, type Listed } from "./follow.ts";
import { ListenerLease, RENEWAL } from "./lease.ts";
import { Recorder } from "./recorder.ts";

export type ListenerRuntime = Omit<Runtime, "metrics">;

/** A pool with no minimum is often empty between two jobs. */
const IDLE_LIMIT = 5 * MINUTE;
/** Time for the successor to list and begin its watches. */
const OVERLAP = 15 * SECOND;
const TIME_TO_FINISH = 30 * SECOND;
const QUICK_LISTING = SECOND;
/** A listing that outlasts a request's timeout has had an answer, and so has pods. */
const ONE_PAGE = 15 * SECOND;
const POOLS_AT_ONCE = 10;

/** Watches pods and nodes for one invocation. That only makes the ledger learn sooner. It also polls the scale sets, which depend on it. */
export async function listen(
  runtime: ListenerRuntime,
  ledger: Ledger,
  connections: Connections,
  timeLeft: Millis,
): Promise<void> {
  const { clock, deployment, log } = runtime;
  const endsAt = clock.now() + timeLeft - TIME_TO_FINISH;
  const holder = randomId(runtime.random);
  const lease = new ListenerLease(ledger, clock, {
    holder,
    endsAt,
    configuration: configurationHash(deployment),
  });
  const call = await lease.call();
  if (call === "none") return;

  const pools = await knownPools(ledger, deployment);
  const namespaces = namespacesOf(pools).map((target) => {
    const pods = connections.cluster(target).pods(target.namespace, podSelector(deployment.id));
    // The watch lists again after a failure, and the audit reports it.
    return { target, pods, listed: pods.list().catch(() => undefined) };
  });
  const polled = deployment.pools.filter(usesScaleSet);
  const listings = namespaces.map(({ listed }) => listed);
  const needed =
    call === "takeover" || polled.length > 0 || (await hasWork(clock, ledger, [...pools.keys()], listings));
  if (!needed || !(await lease.begin())) return;

  const stop = new AbortController();
  // Each pool and each watch listens for it.
  setMaxListeners(0, stop.signal);
  const polls = polled.map((pool) =>
    new Poller(runtime, ledger, connections.scaleSets(pool.target.scope), pool, holder).run(stop.signal),
  );
  const recorder = new Recorder(runtime, ledger, connections);
  const views = new Map<string, ClusterView>();
  const watches = namespaces.flatMap(({ target, pods, listed }) => {
    const known = views.get(target.cluster);
    const view = known ?? new ClusterView(runtime, recorder);
    views.set(target.cluster, view);
    const cluster = connections.cluster(target);
    const followed = [follow(runtime, pods, view.podSink(target.namespace), stop.signal, listed)];
    if (!known) followed.push(follow(runtime, cluster.nodes(), view.nodeSink(), stop.signal));
    const hooked = poolsWithJobPods(deployment, target);
    if (hooked.length > 0) {
      const sink = view.jobPods.sink(target.namespace, poolFinder(deployment.id, hooked));
      followed.push(follow(runtime, cluster.pods(target.namespace, JOB_POD_LABEL), sink, stop.signal));
    }
    return followed;
  });

  const keepLease = async (): Promise<void> => {
    log.info("The listener is watching");
    for (let busyAt = clock.now(); !stop.signal.aborted && clock.now() + RENEWAL < endsAt; ) {
      await clock.sleep(RENEWAL);
      if (!(await lease.renew())) {
        await clock.sleep(Math.min(OVERLAP, Math.max(0, endsAt - clock.now())));
        return log.info("The listener has handed over");
      }
      if (polled.length > 0 || ![...views.values()].every((view) => view.isEmpty)) busyAt = clock.now();
      if (clock.now() - busyAt >= IDLE_LIMIT) break;
    }
    await lease.end();
    log.info("The listener has stopped");
  };

  try {
    await settleAll([keepLease(), ...watches, ...polls].map((work) => work.finally(() => stop.abort())));
  } finally {
    await recorder.finish();
  }
}

function poolsWithJobPods({ pools }: Deployment, { cluster, namespace }: Target): string[] {
  return pools
    .filter(
      ({ target, podOptions }) =>
        makesJobPods(podOptions) && target.cluster === cluster && target.namespace === namespace,
    )
    .map(({ name }) => name);
}

/** Decides as soon as any namespace shows a pod, so that a slow or dead cluster delays no other's watch. */
async function hasWork(
  clock: Clock,
  ledger: Ledger,
  pools: readonly string[],
  listings: readonly Promise<Listed<unknown> | undefined>[],
): Promise<boolean> {
  const hasPods = Promise.any(
    listings.map(async (listing) => (await listing)?.items.length || Promise.reject()),
  ).then(Boolean, () => false);
  if ((await waitAtMost(clock, QUICK_LISTING, hasPods)) && (await hasPods)) return true;
  if (await isLaunching(ledger, pools, clock.now())) return true;
  return !(await waitAtMost(clock, ONE_PAGE, hasPods)) || hasPods;
}

/** Pods that crash and are cleared away can come and go between two runs of the schedule, every time. */
async function isLaunching(ledger: Ledger, pools: readonly string[], now: Millis): Promise<boolean> {
  const launching = await pLimit(POOLS_AT_ONCE).map(pools, async (pool) =>
    [...(await viewPartition(ledger, pool)).runners.values()].some(
      (runner) => !hadJob(runner) && now - runner.launchedAt < IDLE_LIMIT,
    ),
  );
  return launching.includes(true);
}
