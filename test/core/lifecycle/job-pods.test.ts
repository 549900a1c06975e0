import { describe, expect, it } from "vitest";
import { Story } from "../../support/story.ts";

const RERUN = /^POST .*\/rerun(-failed-jobs)?$/;
const POOL = { containerMode: "kubernetes-novolume", rerunInterrupted: true };

describe.each([true, false])("job pods (listener: %s)", (listener) => {
  /** A job that is 90 s in, whose pod has a node of its own. */
  async function underWay(ends = "success", pool = POOL, runs = 120_000) {
    const story = new Story({ linux: pool }, { world: { listener, podsPerNode: 1 } });
    const { job, pod: runner } = await story.working({ runs: `${runs / 1000}s`, ends });
    const jobPod = story.cluster.hooks.start(runner);
    await story.runFor("90s");
    expect(jobPod.node).not.toBe(runner.node);
    /** The hooks clean up in the job's last second. */
    const finish = async () => {
      await story.until(() => story.now >= job.startedAt + runs - 2000);
      story.cluster.hooks.stop(jobPod);
      await story.runFor("3m");
    };
    return { story, runner, jobPod, finish };
  }

  it("are kept from consolidation, and cost the job nothing", async () => {
    const { story, runner, jobPod, finish } = await underWay();
    expect(jobPod.name).toBe(`${runner.name}-workflow`);
    story.cluster.interrupt(jobPod.name, "consolidate");
    expect(jobPod.node.draining).toBe(false);
    await finish();
    story.expectClean({ jobs: { succeeded: 1 } });
  });

  it.each([
    ["drain", /evicted|node-leaving/],
    ["spot", /spot-reclaimed/],
    ["terminate", /instance-stopped|node-gone/],
  ])("make a failed job an interruption after %s, and it is re-run", async (how, cause) => {
    const { story, runner, jobPod, finish } = await underWay("failure");
    await story.runFor("22s");
    story.cluster.interrupt(jobPod.name, how);
    await finish();
    expect(story.ending(runner)).toMatchObject({ kind: "interrupted", cause: expect.stringMatching(cause) });
    expect(story.sent(RERUN)).toHaveLength(1);
    expect(story.rows().faults.size).toBe(0);
  });

  it("make a failed job an interruption when their kubelet evicted them a minute before", async () => {
    const { story, runner, jobPod, finish } = await underWay("failure", POOL, 160_000);
    story.cluster.interrupt(jobPod.name, "node-pressure");
    await finish();
    expect(story.ending(runner)).toMatchObject({ kind: "interrupted", cause: "node-pressure" });
  });

  it("excuse no failing step, though the hooks delete them and their node is then scaled away", async () => {
    const { story, runner, jobPod, finish } = await underWay("failure");
    await finish();
    await story.until(() => jobPod.node.gone, "15m");
    expect(story.ending(runner)).toMatchObject({ kind: "finished" });
    expect(story.sent(RERUN)).toEqual([]);
  });

  const exit = (exitCode, reason, at) => ({ exitCode, reason, finishedAt: new Date(at).toISOString() });
  it.each([
    ["ran out of memory", 137, "OOMKilled", {}],
    ["crashed", 1, "Error", {}],
    ["passed its deadline", 137, "Error", { reason: "DeadlineExceeded" }],
    [
      "filled its disk",
      137,
      "Error",
      { reason: "Evicted", message: "Usage of EmptyDir volume exceeds the limit" },
    ],
  ])("excuse no job whose pod %s before its node was taken", async (_, code, reason, more) => {
    const { story, runner, jobPod, finish } = await underWay("failure", POOL, 260_000);
    const { status } = jobPod.object;
    const state = { terminated: exit(code, reason, story.now) };
    const containerStatuses = status.containerStatuses.map((each) => ({ ...each, ready: false, state }));
    story.cluster.state.setStatus(jobPod, { ...status, ...more, phase: "Failed", containerStatuses });
    await story.runFor("65s");
    if (!jobPod.node.gone) story.cluster.interruptNode(jobPod.node.name, "terminate");
    await finish();
    expect(story.ending(runner)).toMatchObject({ kind: "finished" });
    expect(story.sent(RERUN)).toEqual([]);
  });

  it("do not spoil a job that passes on a warned node", async () => {
    const { story, runner, jobPod, finish } = await underWay();
    story.cluster.interrupt(jobPod.name, "spot");
    await finish();
    expect(story.ending(runner)).toMatchObject({ kind: "finished" });
  });

  it("go with a runner that is lost, with their Secrets, while ARC's beside them are left alone", async () => {
    const pool = { containerMode: "kubernetes" };
    const { story, runner, jobPod } = await underWay("success", pool);
    const step = story.cluster.hooks.start(runner, "step");
    const [theirs] = story.cluster.addForeignPods({ count: 1, namespace: "rollcall-runners", labels: {} });
    const theirJobPod = story.cluster.hooks.start(theirs);
    story.cluster.interrupt(runner.name, "delete");
    await story.runFor("3m");
    expect([jobPod.gone, step.gone, theirJobPod.gone]).toEqual([true, true, false]);
    expect(story.cluster.secrets.map(({ foreign }) => foreign)).toEqual([true, true]);
    expect(story.result().foreignTouched).toBe(0);
  });

  it("are found and deleted when their runner and its row are both gone", async () => {
    const { story, runner, jobPod } = await underWay();
    story.forgetRow(runner.name);
    story.cluster.interrupt(runner.name, "delete");
    await story.until(() => jobPod.gone);
  });

  it("cost a pool in another mode no call", async () => {
    const story = new Story({ linux: { containerMode: "dind" } }, { world: { listener } });
    story.queue();
    await story.runFor("4m");
    story.expectClean({ jobs: { succeeded: 1 } });
    expect(story.sent(/runner-pod/)).toEqual([]);
  });
});
