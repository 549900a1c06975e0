import { expect, it } from "vitest";
import { report } from "../../../lib/cli/report/report.ts";
import { renderStatus } from "../../../lib/cli/status/command.ts";
import { readStatus } from "../../../lib/cli/status/status.ts";
import { why } from "../../../lib/cli/why/why.ts";
import { HOUR, SECOND } from "../../../lib/core/util/time.ts";
import { resultLines } from "../../../lib/sandbox/scenario/report.ts";
import { operate } from "../../support/operator.ts";
import { lineOf, READ_RUNNER, refusal, Story } from "../../support/story.ts";

it.each(["webhook", "scale-set"])(
  "ends a job that ran out of memory when its runner did, by %s",
  async (source) => {
    const story = new Story({ linux: { source } });
    await story.runFor("70s");
    const { job, pod } = await story.working({ runs: "20s", ends: "oom" });
    const told = () =>
      operate(story, async (target) => ({
        ...(await why(target, { kind: "runner", name: pod.name })).findings[0],
        ...(await report(target, { since: story.now - HOUR })).total.duration,
      }));
    await story.runFor("2m");
    expect(job.status).toBe("in_progress");
    const early = await told();
    expect(early).toMatchObject({
      cause: "ended",
      sentence: expect.stringMatching(/^The job has stopped.*ran for (19|20|21)s.*memory limit/),
    });
    await story.runFor("20m");
    const late = await told();
    expect(late.sentence).toMatch(/ran for (19|20|21)s.*memory limit/);
    for (const { longest } of [early, late])
      expect(Math.abs(longest - 20 * SECOND)).toBeLessThanOrEqual(SECOND);
  },
);

it("names the hold that has ended", async () => {
  const story = new Story({ linux: { maxRunners: 1 } });
  story.queue({ count: 2, runs: "20s" });
  await story.runFor("2m");
  expect(story.logs.map(({ message }) => message)).toContainEqual(
    expect.stringMatching(/^A hold has ended: at-maximum. It said: The pool is at maxRunners/),
  );
});

it("gives one count of faults in the status, whatever is still unexplained", async () => {
  const story = new Story({ linux: { minRunners: 6, failureLimit: -1 } });
  story.breakPods("crash");
  // Only GitHub can say that a crashed runner had no job, and it answers for half of them.
  story.respond = (request, answer) =>
    READ_RUNNER.test(lineOf(request)) && /[02468]$/.test(request.url)
      ? refusal(503, "unavailable")
      : answer();
  const said = new Set();
  for (let step = 0; step < 120; step++) {
    await story.runFor("1s");
    const { holds = [], counts } = story.rows().state ?? {};
    const message = holds.find(({ code }) => code === "backing-off")?.message;
    if (!message) continue;
    said.add(message);
    expect(Number(/after (\d+) fault/.exec(message)?.[1] ?? 0)).toBe(counts.standingFaults);
  }
  expect([...said]).toContainEqual(expect.stringMatching(/early exits? that GitHub has yet to explain/));
  const { at, pools } = await operate(story, readStatus);
  const oneMore = { ...pools[0], standingFaults: pools[0].faults.length + 1 };
  expect(renderStatus({ at, pools: [oneMore] })).toContain("  And 1 earlier fault.");
});

it("gives a simulation's pools that had no job a line at most", async () => {
  const story = new Story({ linux: {}, a: {}, b: {}, warm: { minRunners: 1 } });
  story.queue();
  await story.runFor("4m");
  const lines = resultLines(story.result());
  expect(lines).toContain("2 pools launched nothing: a, b");
  expect(lines.filter((line) => line.includes("min of jobs"))).toHaveLength(1);
  expect(lines).toContainEqual(expect.stringMatching(/^Pool warm: 1 idle.*no jobs/));
});
