import { setMaxListeners } from "node:events";
import type { Connections } from "../connections.ts";
import { configurationHash, JOB_POD_LABEL, poolFinder, randomId } from "../core/names.ts";
import { makesJobPods } from "../core/pod-options.ts";
import { type Deployment, type Home, usesScaleSet } from "../core/pool.ts";
import { hadJob } from "../core/runner.ts";
import { MINUTE, type Millis, SECOND } from "../core/time.ts";
import { knownPools, namespacesOf } from "../facts/list-pool.ts";
import { podSelector } from "../kubernetes/objects.ts";
import type { Ledger } from "../ledger/ledger.ts";
import { viewPartition } from "../ledger/partition.ts";
import { Obstructed } from "../obstructed.ts";
import type { Runtime } from "../runtime.ts";
import { settleAll } from "../settle.ts";
import { ClusterView } from "./cluster-view.ts";
import { follow } from "./follow.ts";
import { Poller } from "./poller.ts";
import { RENEWAL, Shift } from "./shift.ts";
import { Witness } from "./witness.ts";

export type ListenerRuntime = Omit<Runtime, "metrics">;

/** A pool with no minimum is often empty between two jobs. */
const IDLE_LIMIT = 5 * MINUTE;
/** Time for the successor to list and begin its watches. */
const OVERLAP = 15 * SECOND;
const TIME_TO_FINISH = 30 * SECOND;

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
  const shift = new Shift(ledger, clock, { holder, endsAt, configuration: configurationHash(deployment) });
  const call = await shift.call();
  if (call === "none") return;

  const pools = await knownPools(ledger, deployment);
  const namespaces = await Promise.all(
    namespacesOf(pools).map(async (home) => {
      const pods = connections.cluster(home).pods(home.namespace, podSelector(deployment.id));
      // The audit reports a namespace that cannot be listed.
      const listed = await pods.list().catch((error: unknown) => {
        if (!(error instanceof Obstructed)) throw error;
        return undefined;
      });
      return { home, pods, listed };
    }),
  );
  const hasPods = namespaces.some(({ listed }) => listed?.items.length);
  const polled = deployment.pools.filter(usesScaleSet);
  if (
    !(
      call === "relief" ||
      polled.length > 0 ||
      hasPods ||
      (await isLaunching(ledger, [...pools.keys()], clock.now()))
    ) ||
    !(await shift.begin())
  )
    return;

  const stop = new AbortController();
  // Each pool and each watch listens for it.
  setMaxListeners(0, stop.signal);
  const polls = polled.map((pool) =>
    new Poller(runtime, ledger, connections.scaleSets(pool.home.scope), pool, holder).run(stop.signal),
  );
  const witness = new Witness(runtime, ledger, connections);
  const views = new Map<string, ClusterView>();
  const watches = namespaces.flatMap(({ home, pods, listed }) => {
    const known = views.get(home.cluster);
    const view = known ?? new ClusterView(runtime, witness);
    views.set(home.cluster, view);
    const cluster = connections.cluster(home);
    const followed = [follow(runtime, pods, view.podSink(home.namespace), stop.signal, listed)];
    if (!known) followed.push(follow(runtime, cluster.nodes(), view.nodeSink(), stop.signal));
    const hooked = poolsWithJobPods(deployment, home);
    if (hooked.length > 0) {
      const sink = view.jobPods.sink(home.namespace, poolFinder(deployment.id, hooked));
      followed.push(follow(runtime, cluster.pods(home.namespace, JOB_POD_LABEL), sink, stop.signal));
    }
    return followed;
  });

  const keepShift = async (): Promise<void> => {
    log.info("The listener is watching");
    for (let busyAt = clock.now(); !stop.signal.aborted && clock.now() + RENEWAL < endsAt; ) {
      await clock.sleep(RENEWAL);
      if (!(await shift.renew())) {
        await clock.sleep(Math.min(OVERLAP, Math.max(0, endsAt - clock.now())));
        return log.info("The listener has handed over");
      }
      if (polled.length > 0 || ![...views.values()].every((view) => view.isEmpty)) busyAt = clock.now();
      if (clock.now() - busyAt >= IDLE_LIMIT) break;
    }
    await shift.end();
    log.info("The listener has stopped");
  };

  try {
    await settleAll([keepShift(), ...watches, ...polls].map((work) => work.finally(() => stop.abort())));
  } finally {
    await witness.finish();
  }
}

function poolsWithJobPods({ pools }: Deployment, { cluster, namespace }: Home): string[] {
  return pools
    .filter(
      ({ home, podOptions }) =>
        makesJobPods(podOptions) && home.cluster === cluster && home.namespace === namespace,
    )
    .map(({ name }) => name);
}

/** Pods that crash and are cleared away can come and go between two runs of the schedule, every time. */
async function isLaunching(ledger: Ledger, pools: readonly string[], now: Millis): Promise<boolean> {
  const partitions = await Promise.all(pools.map((pool) => viewPartition(ledger, pool)));
  return partitions.some(({ runners }) =>
    [...runners.values()].some((runner) => !hadJob(runner) && now - runner.launchedAt < IDLE_LIMIT),
  );
}
