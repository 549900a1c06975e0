import { expect, it } from "vitest";
import { isProven } from "../../../lib/core/model/runner.ts";
import { SetStory } from "../../support/set-story.ts";
import { CREATE_POD, isCall, Story } from "../../support/story.ts";

it("does not pause a pool for a job that ran out of memory while GitHub hid it", async () => {
  const story = new Story({ linux: { minRunners: 1, maxRunners: 1, failureLimit: 1 } });
  await story.warm();
  story.apply({ github: "hide-busy" });
  story.apply({ github: "drop-webhooks" });
  story.queue({ runs: "5s", ends: "oom" });
  await story.until(() => story.endings().some(({ kind }) => kind === "fault"));
  await story.runFor("30m");
  story.expectClean({ pools: { linux: { faults: 0, pausedSeconds: 0 } } });
});

it("still pauses a pool whose idle runners outgrow their storage", async () => {
  const story = new Story({ linux: { minRunners: 1, failureLimit: 1 } });
  const [pod] = await story.warm();
  // Or the replacement would clear the fault by coming online.
  await story.until(() => isProven(story.rows().runners.get(pod.name)));
  story.cluster.interrupt(pod.name, "own-storage-limit");
  await story.until(() => story.result().pools.linux.paused, "6m");
  expect(story.ending(pod)).toMatchObject({ kind: "fault", cause: "own-storage-limit" });
});

it("does not re-run a job that ran out of memory unseen, and whose node was then scaled away", async () => {
  const story = new Story({ linux: { rerunInterrupted: true } });
  await story.pastAudit();
  const { pod } = await story.working({ runs: "3m", ends: "oom" });
  await story.runFor("2m");
  story.apply({ kubernetes: "outage", for: "6m" });
  await story.runFor("30m");
  expect(story.ending(pod).kind).toBe("interrupted");
  story.expectClean({ jobs: { failed: 1, reruns: 0 } });
});

it("does not re-run a job that passed its storage limit while the ledger was down, and whose node then went", async () => {
  const story = new Story({ linux: { rerunInterrupted: true } }, { world: { listener: false } });
  await story.pastAudit();
  const { pod } = await story.working({ runs: "10m" });
  await story.runFor("2m");
  story.host.calls.interfere = ({ service }) =>
    service === "store" ? { when: "before", kind: "fail" } : undefined;
  story.cluster.interrupt(pod.name, "own-storage-limit");
  await story.runFor("6m");
  story.host.calls.interfere = undefined;
  await story.runFor("30m");
  expect(story.ending(pod).kind).toBe("interrupted");
  story.expectClean({ jobs: { failed: 1, reruns: 0 } });
});

it("does not take an earlier job's end for that of a runner launched again from a restored table", async () => {
  const story = new Story({ linux: { minRunners: 1, maxRunners: 1 } });
  let copy = [];
  story.host.calls.interfere = (call) => {
    if (copy.length === 0 && isCall(call, CREATE_POD)) copy = story.ledger.items();
  };
  const [first] = story.queue();
  await story.runFor("10m");
  story.cluster.interrupt(story.idle()[0].name, "delete");
  story.ledger.replaceAll(copy);
  await story.until(() => story.launched.filter(({ name }) => name === first.runnerName).length === 2);
  void story.tell("completed", first, {
    runner_name: first.runnerName,
    conclusion: "success",
    started_at: new Date(first.startedAt).toISOString(),
  });
  await story.runFor("1s");
  story.queue({ runs: "10m" });
  await story.runFor("20m");
  story.expectClean({ jobs: { succeeded: 2 } });
});

it("reads the pod again once its node is scaled away, though its job had been called complete before", async () => {
  const story = new SetStory({ rerunInterrupted: true }, { earlyJobCompleted: true });
  const { pod } = await story.working({ runs: "3m", ends: "oom" });
  // Only the reconciler can record how the pod ended, and it cannot ask GitHub about the job.
  story.host.calls.interfere = (call, invocation) =>
    (call.item?.pod?.stop && invocation.function !== "reconciler") ||
    (call.service === "github" && invocation.function === "reconciler")
      ? { when: "before", kind: "fail" }
      : undefined;
  await story.until(() => pod.gone, "8m");
  expect(story.rows().runners.get(pod.name).pod.stop).toMatchObject({ cause: "out-of-memory" });
  story.host.calls.interfere = undefined;
  await story.runFor("25m");
  story.expectClean({ jobs: { failed: 1, reruns: 0 } });
});

it.each([
  ["went before its instance was known", true, { kind: "interrupted", cause: "node-gone" }],
  ["was seen", false, { kind: "fault", cause: "crashed" }],
])("judges a crash on a node that %s", async (_, unseen, ending) => {
  const story = new Story({ linux: { minRunners: 1 } }, { world: { listener: false } });
  const readsNode = (call) => isCall(call, /^GET .*\/nodes/);
  story.host.calls.interfere = (call) =>
    unseen && readsNode(call) ? { when: "before", kind: "fail" } : undefined;
  const mend = story.breakPods("crash");
  await story.until(() => story.launched.length === 1);
  mend();
  const [pod] = story.launched;
  await story.until(() => story.rows().runners.get(pod.name).pod?.stop);
  story.cluster.interrupt(pod.name, "terminate");
  await story.until(() => pod.node.gone);
  story.host.calls.interfere = undefined;
  await story.runFor("10m");
  expect(story.ending(pod)).toMatchObject(ending);
});
