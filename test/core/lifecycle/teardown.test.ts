import { describe, expect, it } from "vitest";
import { review } from "../../../lib/core/lifecycle/review.ts";
import { teardownStep } from "../../../lib/core/lifecycle/teardown.ts";
import { DAY, MINUTE, SECOND } from "../../../lib/core/util/time.ts";
import {
  completed,
  ended,
  job,
  LAUNCH,
  NOW,
  node,
  ONLINE,
  pod,
  RUNNING,
  registration,
  retiring,
  row,
  snapshot,
  stopped,
} from "../../support/rows.ts";

// Each row has come to its state at NOW. The first number is how much later it is planned, and a second is its deadline.

const DEREGISTERED = { deregisteredAt: NOW };
const DELETED = { podDeletedAt: NOW };
const RETIRED = { ...ended("retired", "surplus", NOW), ...DEREGISTERED };
const EVICTED = {
  ...ended("interrupted", "evicted", NOW),
  ...stopped("signal", NOW, { disruption: { cause: "evicted", at: NOW } }),
};
const FINISHED = { ...ended("finished", undefined, NOW), ...completed("success", NOW) };
const CRASHED = { ...ended("fault", "crashed", NOW), ...stopped("crashed", NOW), ...DEREGISTERED };
const read = (after) => ({ podReadAt: NOW + after });

const inWords = ({ kind, how, transition }) => [kind, how, transition?.kind].filter(Boolean).join(" ");

function expectStep(_, facts, after, actions, deadline = undefined, health = {}) {
  const step = teardownStep(row(...facts), { health: { outages: [], ...health }, now: NOW + after });
  expect({ actions: step.actions.map(inWords), deadline: step.deadline && step.deadline - NOW }).toEqual({
    actions,
    deadline,
  });
}

describe("a runner's registration", () => {
  const UNSETTLED = { ...ended("unsettled", "crashed", NOW), ...stopped("crashed", NOW) };
  const REFUSED = { ...EVICTED, ...DELETED, removalRefusedAt: NOW };

  // biome-ignore format: a table
  it.each([
    ["is left alone while it lives", [RUNNING, ONLINE], 0, []],
    ["is removed when it retires", [RUNNING, ONLINE, retiring("surplus")], 0, ["deregister"]],
    ["is withdrawn ahead of other calls when its node is going", [RUNNING, ONLINE, retiring("doomed")], 0, ["withdraw"]],
    ["is given 5 s to settle after an exit that may be a fault", [UNSETTLED], 0, [], 5 * SECOND],
    ["is then read, before anything is removed", [UNSETTLED], 5 * SECOND, ["read-registration"]],
    ["is removed before its pod", [EVICTED], 0, ["deregister"]],
    ["is not asked for again just after a refusal", [REFUSED], MINUTE, [], 2 * MINUTE],
    ["is asked for again after 2 minutes", [REFUSED], 2 * MINUTE, ["deregister"]],
    ["is left while GitHub holds it for its lost job, and the dead pod goes", [EVICTED, job()], 15 * MINUTE - 1, ["delete-pod gracefully"]],
    ["is removed once that job's lease has lapsed", [EVICTED, job()], 15 * MINUTE, ["deregister"]],
    ["is left for GitHub to remove after an ordinary job", [FINISHED, stopped("exit-0", NOW)], 0, ["delete-pod gracefully"]],
  ])("%s", expectStep);
});

describe("an ended runner's pod", () => {
  const NODE_GONE = {
    ...ended("interrupted", "node-gone", NOW),
    ...RUNNING,
    ...node({ goneAt: NOW }),
    ...DEREGISTERED,
  };
  const SILENT = { ...ended("interrupted", "node-silent", NOW), ...node({ silentSince: NOW }), ...read(0) };
  const HUNG = { ...FINISHED, ...RUNNING, ...read(5 * SECOND) };
  const TIMED_OUT = { ...ended("fault", "start-timeout", NOW), ...RUNNING, ...DEREGISTERED };
  const GIVEN_UP = { ...TIMED_OUT, givenUp: TIMED_OUT.ending };
  const known = (after) => ({ runningJobsKnownAt: NOW + after });

  // biome-ignore format: a table
  it.each([
    ["is kept 5 s after an error exit, for the kubelet's reason", [CRASHED], 0, [], 5 * SECOND],
    ["is then deleted", [CRASHED], 5 * SECOND, ["delete-pod gracefully"]],
    ["is deleted at once if it shows why it ended", [EVICTED, DEREGISTERED], 0, ["delete-pod gracefully"]],
    ["is read once more when its node has gone", [NODE_GONE], 0, ["read-pod"]],
    ["is then deleted by force", [NODE_GONE, read(0)], 0, ["delete-pod at-once"]],
    ["is deleted by force when it outlasts the delete", [RETIRED, DELETED, { podLingeredAt: NOW }], 0, ["delete-pod at-once"]],
    ["is never deleted under an open job on a silent node", [SILENT, RUNNING, job()], DAY, [], undefined, known(DAY)],
    ["is given 5 s to exit after its job", [FINISHED, RUNNING], 0, [], 5 * SECOND],
    ["is then read", [FINISHED, RUNNING], 5 * SECOND, ["read-pod"]],
    ["may hang for 2 minutes after its job", [HUNG], MINUTE, [], 2 * MINUTE],
    ["is deleted if it still hangs", [HUNG], 2 * MINUTE, ["delete-pod gracefully"]],
    ["is not deleted on a scale set's word alone", [HUNG, completed("success", NOW, { unconfirmed: true })], 2 * MINUTE, ["check-job"]],
    ["is kept for a minute if it timed out and was never online", [GIVEN_UP], 0, [], MINUTE],
    ["is deleted after that minute", [GIVEN_UP], MINUTE, ["delete-pod gracefully"]],
    ["is kept beyond it if it was online after all", [GIVEN_UP, ONLINE], MINUTE, []],
    ["is read again if an old read shows it unstarted", [RETIRED, pod(), read(0)], MINUTE, ["read-pod"]],
    ["is deleted, unless it has changed, if a fresh read shows that", [RETIRED, pod(), read(0)], 0, ["delete-pod if-unchanged"]],
    ["is not taken for unstarted on a silent node", [SILENT, pod(), DEREGISTERED], 0, []],
    ["is kept if it runs, since deregistering proves nothing", [RETIRED, RUNNING], 5 * DAY - 1, []],
    ["is kept if the running jobs were known too soon after that", [RETIRED, RUNNING], MINUTE, [], undefined, known(MINUTE - 1)],
    ["is deleted once it is known to have no job", [RETIRED, RUNNING], MINUTE, ["delete-pod gracefully"], undefined, known(MINUTE)],
    ["is deleted after 5 days, the longest that a job can run", [RETIRED, RUNNING], 5 * DAY, ["delete-pod gracefully"]],
  ])("%s", expectStep);
});

describe("a gone runner's row", () => {
  // biome-ignore format: a table
  it.each([
    ["5 minutes, for late evidence", [FINISHED, DELETED], 5 * MINUTE],
    ["5 minutes from the end of a slow clean-up", [RETIRED, { podDeletedAt: NOW + 20 * MINUTE }], 25 * MINUTE],
    ["5 minutes after a fault that was never online", [CRASHED, DELETED], 5 * MINUTE],
    ["15 minutes after a fault that may hide a job", [CRASHED, ONLINE, DELETED], 15 * MINUTE],
    ["10 minutes after a spot reclaim, for the fallback", [ended("interrupted", "spot-reclaimed", NOW), DEREGISTERED, DELETED], 10 * MINUTE],
    ["a day while its job is open", [EVICTED, job(), DEREGISTERED, DELETED], DAY],
    ["a day while its job's pods are left", [FINISHED, DELETED, { jobPods: { mode: "kubernetes", known: [] } }], DAY],
  ])("is kept for %s, and then forgotten", (name, facts, kept) => {
    expectStep(name, facts, kept - 1, []);
    expectStep(name, facts, kept, ["forget-runner"]);
  });
});

describe("a review", () => {
  const WAS_SILENT = { ...ended("interrupted", "node-silent", NOW), ...RUNNING, ...node() };
  const reviewed = (facts, after = 0, parts = {}) => review(row(...facts), snapshot(parts), NOW + after);

  // biome-ignore format: a table
  it.each([
    ["leaves an idle runner alone", [RUNNING, ONLINE], 0, []],
    ["stores an ending before it removes anything", [stopped("start-error", LAUNCH)], 0, ["transition end"]],
    ["revives a runner whose silent node has come back", [WAS_SILENT, ONLINE], 0, ["transition revive"]],
    ["keeps the ending of such a runner once it is deregistered", [WAS_SILENT, DEREGISTERED, read(0)], 0, []],
    ["revives it even then if it has a job", [WAS_SILENT, DEREGISTERED, job()], 0, ["transition revive"]],
    ["never revives one whose pod is deleted", [WAS_SILENT, DELETED, job()], 0, []],
    ["revives a retiring runner that got a job", [RUNNING, retiring("surplus"), job()], 0, ["transition revive"]],
    ["leaves a job that was heard of in the last 30 minutes", [RUNNING, job()], 30 * MINUTE - 1, []],
    ["reads a job that has been quiet for that long", [RUNNING, job()], 30 * MINUTE, ["recheck-job"]],
    ["waits 2 minutes for word of a job whose registration has gone", [RUNNING, job(), registration("gone")], 2 * MINUTE - 1, []],
    ["then reads that job", [RUNNING, job(), registration("gone")], 2 * MINUTE, ["check-job"]],
  ])("%s", (_, facts, after, actions) => {
    const { step, changed } = reviewed(facts, after);
    expect(step.actions.map(inWords)).toEqual(actions);
    expect(changed).toBe(actions.some((action) => action.startsWith("transition")));
  });

  it("goes on to the teardown once the ending is stored", () => {
    const { runner } = reviewed([stopped("start-error", LAUNCH)]);
    expect(reviewed([runner]).step.actions).toEqual([{ kind: "deregister", runner: runner.name }]);
  });

  it("turns a fault into an interruption when an earlier warning comes late", () => {
    const instances = new Map([["i-1", { notices: { "spot-warning": NOW - MINUTE } }]]);
    const { runner } = reviewed([CRASHED, DELETED, node(), { stateAfterStop: "offline" }], MINUTE, {
      instances,
    });
    expect(runner).toMatchObject({ ending: { kind: "interrupted", cause: "spot-reclaimed" }, endedAt: NOW });
  });
});
