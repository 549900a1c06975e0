import { describe, expect, it, onTestFinished } from "vitest";
import { MINUTE } from "../../../lib/core/util/time.ts";
import { until } from "../support/tools.ts";
import { evict, useRealCluster } from "./real-cluster.ts";
import { startRollcall } from "./rollcall.ts";

const real = useRealCluster(10);
const EVICTIONS = 7;

/** A pool of spare runners, with the listener watching. No audit runs, before or after. */
async function watchedPool(minRunners = 1, pool = {}) {
  const rollcall = await startRollcall(real, { minRunners, pool });
  const { host, tap, github, namespace } = rollcall;
  const callers = new Set<string>();
  const createdAt = new Map<string, number>();
  let listings = 0;
  host.calls.observe = ({ service, operation, target, request }, invocation) => {
    callers.add(invocation.function);
    if (service !== "kubernetes") return;
    const url = new URL(target);
    if (!url.pathname.endsWith("/pods")) return;
    if (operation === "POST") createdAt.set(JSON.parse(request.body).metadata.name, Date.now());
    else if (!url.searchParams.has("watch")) listings++;
  };
  onTestFinished(() => expect(callers).not.toContain("audit"));

  /** The runner that was launched after this one, once it is online. */
  const runnerAfter = (earlier?: string) =>
    until(`a runner after ${earlier}`, () => {
      const names = [...createdAt.keys()];
      const name = names[names.indexOf(earlier) + 1];
      return github.registration(name)?.online && name;
    });
  const watching = () => until("both watches", () => tap.watching.join() === "nodes,pods");

  host.queue.send(JSON.stringify({ pool: "linux" }));
  await until("the first pods", () => createdAt.size === minRunners);
  void host.listen();
  await watching();
  return {
    ...rollcall,
    runner: await runnerAfter(),
    runnerAfter,
    watching,
    createdAt,
    listings: () => listings,
    evict: (name: string) => evict(real.plane, namespace, name),
    gone: (name: string) => until(`${name} to go`, async () => !(await rollcall.pod(name))),
    ending: (name: string) => until(`${name} to end`, () => rollcall.endings().get(name)),
  };
}

const EVICTED = { kind: "interrupted", cause: "evicted" };

describe("with the listener and no audit", () => {
  it("each evicted runner is replaced, and its cause outlives its pod with no finalizer", async () => {
    const pool = await watchedPool(EVICTIONS);
    const delays: number[] = [];
    // Only the first runners are evicted. To evict each replacement in turn would be churn, which is paced.
    for (const runner of [...pool.createdAt.keys()]) {
      await until(`${runner} to be online`, () => pool.github.registration(runner)?.online);
      expect((await pool.pod(runner)).metadata.finalizers).toBeUndefined();
      const newest = [...pool.createdAt.keys()].at(-1);
      const evictedAt = Date.now();
      await pool.evict(runner);
      await pool.gone(runner);
      delays.push(pool.createdAt.get(await pool.runnerAfter(newest)) - evictedAt);
    }
    console.log(`From an eviction to its replacement's creation, in ms: ${delays.join(", ")}`);

    expect([...pool.endings().values()]).toMatchObject(Array(EVICTIONS).fill(EVICTED));
    expect(pool.createdAt.size).toBe(2 * EVICTIONS);
    expect(pool.partition().faults.size).toBe(0);
  });

  it("a job that a drain ends is known to have been evicted", async () => {
    const pool = await watchedPool(1, { disruptionBudget: false });
    const [job] = pool.queueJobs(1, 10 * MINUTE);
    await until("the job to start", () => job.runnerName === pool.runner);

    await real.plane.kubectl("drain", pool.node.name);

    expect(await pool.pod(pool.runner)).toBeUndefined();
    await until("the job to end", () => pool.partition().runners.get(pool.runner).job.completed);
    await expect.poll(() => pool.endings().get(pool.runner), { timeout: 10_000 }).toMatchObject(EVICTED);
  });

  it.each(["karpenter.sh/disrupted", "ToBeDeletedByClusterAutoscaler"])(
    "a runner whose node is tainted %s is replaced on another",
    async (taint) => {
      const pool = await watchedPool();
      const spare = await pool.addNode();

      await real.plane.kubectl("taint", "node", pool.node.name, `${taint}:NoSchedule`);

      const replacement = await pool.runnerAfter(pool.runner);
      expect((await pool.pod(replacement)).spec.nodeName).toBe(spare.name);
      expect(pool.partition().runners.get(pool.runner).node.leavingSince).toBeDefined();
    },
  );

  it("a runner whose node is deleted is replaced", async () => {
    const pool = await watchedPool();
    await pool.addNode();

    pool.kubelet.powerOff(pool.node.name);
    await real.plane.kubectl("delete", "node", pool.node.name);

    expect(await pool.ending(pool.runner)).toMatchObject({ kind: "interrupted", cause: "node-gone" });
    await pool.runnerAfter(pool.runner);
  });
});

describe("the listener's watch goes on", () => {
  it("after a broken connection, from where it was, and so hears what it missed", async () => {
    const pool = await watchedPool();
    const listings = pool.listings();

    await pool.tap.whileCutOff(async () => {
      await pool.evict(pool.runner);
      await pool.gone(pool.runner);
    });

    await pool.runnerAfter(pool.runner);
    await expect.poll(() => pool.endings().get(pool.runner), { timeout: 30_000 }).toMatchObject(EVICTED);
    expect(pool.listings()).toBe(listings);
  });

  it("after a restart of the API server", async () => {
    const pool = await watchedPool();

    await real.plane.restartApiServer(() =>
      until("the watches to break", () => pool.tap.watching.length === 0),
    );
    await pool.watching();
    await pool.evict(pool.runner);

    expect(await pool.ending(pool.runner)).toMatchObject(EVICTED);
    await pool.runnerAfter(pool.runner);
  });

  it("after a 410, by listing again, and finds that a pod went meanwhile", async () => {
    const pool = await watchedPool();
    const listings = pool.listings();

    await pool.tap.whileCutOff(async () => {
      await pool.evict(pool.runner);
      await pool.gone(pool.runner);
      // A new API server has no history from before its start.
      await real.plane.restartApiServer();
    });

    await until("a 410", () =>
      pool.tap.watches.some(
        ({ resource, events }) => resource === "pods" && events.some(({ object }) => object.code === 410),
      ),
    );
    const replacement = await pool.runnerAfter(pool.runner);
    expect(await pool.ending(pool.runner)).toMatchObject({ kind: "interrupted", cause: "vanished" });
    expect(pool.listings()).toBeGreaterThan(listings);

    await pool.watching();
    await pool.evict(replacement);
    expect(await pool.ending(replacement)).toMatchObject(EVICTED);
  });
});
