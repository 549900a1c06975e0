import { describe, expect, it } from "vitest";
import { override, setOverrides, signature } from "../../../lib/cli/override/overrides.ts";
import { renderWhy } from "../../../lib/cli/why/command.ts";
import { parseSubject } from "../../../lib/cli/why/subject.ts";
import { why } from "../../../lib/cli/why/why.ts";
import { HOUR, MINUTE } from "../../../lib/core/util/time.ts";
import { operate } from "../../support/operator.ts";
import { refusal, Story } from "../../support/story.ts";

const urlOf = (job, repository = "acme/app") =>
  `https://github.com/${repository}/actions/runs/${job.run.id}/job/${job.id}`;
const ask = (story, text) => operate(story, (backend) => why(backend, parseSubject(text)));
const causeOf = async (story, text) => (await ask(story, text)).findings[0];

const queued =
  (options, wait = "10s") =>
  async (story) => {
    const [job] = story.queue(options);
    await story.runFor(wait);
    return urlOf(job, options?.repository);
  };
const broken = (how, wait) => (story) => {
  story.breakPods(how);
  return queued({}, wait)(story);
};
const behindAnother = async (story) => {
  await story.working({ runs: "20m" });
  return queued()(story);
};
const lost = (wait) => async (story) => {
  const { job, pod } = await story.working({ runs: "3m" });
  const url = urlOf(job);
  story.cluster.interrupt(pod.name, "drain");
  await story.runFor(wait);
  return url;
};
const ALWAYS = { start: "* * * * *", end: "0 0 29 2 *" };

/** Each way of waiting: its cause, words from its sentence, the pool's settings, and how it comes about. */
const WAYS = [
  ["no-pool", /labels \[linxu\]; the nearest is linux/, {}, queued({ labels: ["linxu"] })],
  ["no-pool", /nearest is linux, .* lacks \[gpu\]/, {}, queued({ labels: ["linux", "gpu"] })],
  ["public-repository", /acme\/site is public/, {}, queued({ repository: "acme/site", public: true })],
  ["awaiting-approval", /approval/, {}, queued({ approveAfter: HOUR })],
  ["at-maximum", /its maxRunners of 1, with 1 runner busy/, { maxRunners: 1 }, behindAnother],
  ["at-maximum", /its share, 1, of the cap/, { top: { maxRunners: 1 } }, behindAnother],
  [
    "at-maximum",
    /maximum of 1 that a schedule sets/,
    { schedules: [{ ...ALWAYS, maxRunners: 1 }] },
    behindAnother,
  ],
  [
    "at-maximum",
    /maximum of 0 that operator set by an override/,
    {},
    async (story) => {
      await operate(story, (backend) => override(backend, "linux", { maxRunners: 0 }, HOUR));
      await story.runFor("1m");
      return queued()(story);
    },
  ],
  [
    "backing-off",
    /more slowly after \d faults, the last because the runner exited/,
    { failureLimit: -1 },
    broken("crash", "1m"),
  ],
  [
    "paused",
    /paused after \d faults, the last because the runner exited/,
    { failureLimit: 1 },
    broken("crash", "100s"),
  ],
  ["waiting-for-node", /for a node: no node can take the pod/, {}, broken("unschedulable", "30s")],
  ["cannot-start", /registry is throttling/, {}, broken("throttled-registry", "30s")],
  ["starting", /is starting/, {}, broken("hang", "30s")],
  ["refused", /cannot create pods: the namespace's quota is full/, {}, broken("quota", "20s")],
  ["refused", /lacks rights/, {}, broken("rbac-denied", "20s")],
  [
    "overflowed",
    /overflowed to spare/,
    { overflowTo: "spare", top: { pools: { spare: { labels: ["linux"], maxRunners: 0 } } } },
    broken("quota", "50s"),
  ],
  [
    "uninstalled",
    /operator uninstalled Rollcall/,
    {},
    async (story) => {
      const { installation } = story.host.deployment;
      await operate(story, async (backend) =>
        setOverrides(backend, "linux", { uninstall: { ...(await signature(backend)), installation } }),
      );
      return queued()(story);
    },
  ],
  ["running", /running on linux-.*, of pool linux: it waited/, {}, queued({ runs: "5m" }, "1m")],
  ["finished", /finished \(success\) .* ran for 10s/, {}, queued({ runs: "10s" }, "1m")],
  ["finished", /finished \(failure\) .* memory limit/, {}, queued({ runs: "10s", ends: "oom" }, "12m")],
  ["interrupted", /evicted.* does not set rerunInterrupted/, {}, lost("30s")],
  ["interrupted", /evicted.* re-run at .* attempt 2/, { rerunInterrupted: true }, lost("3m")],
  [
    "interrupted",
    /not re-run: rerunInterrupted leaves its workflow out/,
    { rerunInterrupted: { only: ["other"] } },
    lost("3m"),
  ],
];

async function begin(source, { top = {}, ...pool } = {}) {
  const others = Object.entries(top.pools ?? {}).map(([name, each]) => [name, { source, ...each }]);
  const pools = { linux: { source, ...pool }, ...Object.fromEntries(others) };
  const story = new Story(pools, { config: { ...top, pools } });
  await story.runFor("70s");
  return story;
}

describe.each(["webhook", "scale-set"])("with the source %s", (source) => {
  it.each(WAYS)("the cause is %s: %s", async (cause, words, pool, comeAbout) => {
    const story = await begin(source, pool);
    const finding = await causeOf(story, await comeAbout(story));
    expect(finding).toMatchObject({ cause, sentence: expect.stringMatching(words) });
    expect(finding.sentence).not.toMatch(/\. [A-Z]|undefined|NaN|Infinity/);
    expect(finding.timeline[0].what).toBe("The job was created");
  });

  it("a pause comes with the last lines of a pod that had no job", async () => {
    const story = await begin(source, { failureLimit: 1 });
    const lines = renderWhy(await ask(story, await broken("crash", "100s")(story)));
    expect(lines[0]).toMatch(/^Pool linux is paused/);
    expect(lines).toContain("  | The simulated runner crashed");
  });

  it("a rate limit is told with its end, from the ledger alone", async () => {
    const story = await begin(source);
    story.breakPods("quota");
    const url = await queued()(story);
    story.github.impose("rate-limited");
    const before = await ask(story, url);
    expect(before).toMatchObject({
      unanswered: expect.stringMatching(/rate limit/),
      findings: [{ cause: "refused" }],
    });

    const other = await begin(source);
    const lift = other.breakPods("quota");
    const limited = await queued()(other);
    other.github.impose("rate-limited");
    lift();
    await other.runFor("30s");
    expect(await causeOf(other, limited)).toMatchObject({
      cause: "rate-limited",
      sentence: expect.stringMatching(/until \d{4}-/),
    });
  });

  it("a job that ended long ago is found in the history while GitHub is down", async () => {
    const story = await begin(source);
    const url = await queued({ runs: "10s" }, "9m")(story);
    expect(story.rows().runners.size).toBe(0);
    story.github.impose("outage");
    expect(await causeOf(story, url)).toMatchObject({ cause: "finished", pool: "linux" });
    expect(await causeOf(story, url.replace(/runs\/.*/, "runs/1/job/1"))).toMatchObject({ cause: "unknown" });
  });

  it("a run's URL gives its unfinished jobs, each with its own cause", async () => {
    const story = await begin(source, { maxRunners: 1 });
    const { job } = await story.working({ runs: "10m" });
    story.queue({ runId: job.run.id });
    story.queue({ runId: job.run.id, labels: ["mac"], cancelAfter: 1000 });
    await story.runFor("10s");
    for (const rest of ["", "/attempts/1?pr=2"]) {
      const { findings } = await ask(story, urlOf(job).replace(/\/job.*/, rest));
      expect(findings.map(({ cause }) => cause)).toEqual(["running", "at-maximum"]);
    }
  });

  it("a job that the runner group keeps away is parked, or never assigned", async () => {
    const story = await begin(source);
    const finding = await causeOf(story, await queued({ unroutable: true }, "14m")(story));
    expect(finding).toMatchObject({
      cause: source === "webhook" ? "parked" : "not-heard",
      sentence: expect.stringMatching(/runner group admits/),
    });
  });
});

it("says that Rollcall has not heard of a job whose webhook was lost", async () => {
  const story = await begin("webhook");
  const [job] = story.queueUnheard();
  expect(await causeOf(story, urlOf(job))).toMatchObject({ cause: "not-heard", pool: "linux" });
});

it("says that ARC holds the scale set", async () => {
  const story = new Story({ linux: { source: "scale-set", adoptScaleSet: true } });
  story.github.scaleSets.plant({ name: "linux", foreign: false });
  story.github.scaleSets.holdSession("linux");
  expect(await causeOf(story, await queued({}, "4m")(story))).toMatchObject({
    cause: "not-polled",
    sentence: expect.stringMatching(/held by a running ARC/),
  });
});

it("asks GitHub nothing about another owner or host", async () => {
  const story = await begin("webhook");
  for (const place of ["github.com/rival/app", "ghes.example.test/acme/app"])
    expect(await causeOf(story, `https://${place}/actions/runs/1/job/2`)).toMatchObject({
      cause: "out-of-scope",
    });
  expect(story.sent(/rival|example\.test|jobs\/2/)).toEqual([]);
  const input = { origin: "https://github.com", repository: "acme/..", runId: 1 };
  await expect(operate(story, (backend) => backend.inspect("job", input))).rejects.toThrow(/needs an origin/);
});

describe("a runner's name", () => {
  it("gives its state while it lives, and its fault and last lines once its row is gone", async () => {
    const story = await begin("webhook", { minRunners: 1 });
    const [spare] = await story.warm();
    expect(await causeOf(story, spare.name)).toMatchObject({ cause: "idle" });

    const mend = story.breakPods("crash");
    const { pod } = await story.podAfter(() => story.cluster.interrupt(spare.name, "drain"));
    mend();
    await story.until(() => !story.rows().runners.has(pod.name), "8m");
    expect(await causeOf(story, spare.name)).toMatchObject({ cause: "interrupted" });
    const fault = await causeOf(story, pod.name);
    expect(fault).toMatchObject({
      cause: "fault",
      lastLines: { lines: [expect.any(String), "The simulated runner crashed"] },
    });
    expect(story.now - fault.timeline[0].at).toBeGreaterThan(5 * MINUTE);
    await expect(ask(story, "someone-elses")).rejects.toThrow(/not the name of one of this deployment's/);
  });
});

it("does not pass off a scale set's running job as its queued sibling when GitHub cannot be asked", async () => {
  const story = new Story({ linux: { source: "scale-set", maxRunners: 1 } });
  story.github.impose("drop-webhooks");
  // The sweep would name the queued job.
  story.respond = ({ url }, answer) => (url.includes("/actions/runs?") ? refusal(403, "No") : answer());
  const jobs = story.queue({ count: 2, oneRun: true, runs: "10m" });
  await story.runFor("2m");
  story.github.impose("rate-limited");
  const { sentence, notes } = await causeOf(story, urlOf(jobs.find(({ status }) => status === "queued")));
  expect(sentence).toMatch(/^This may be about another job of the same run/);
  expect(notes.join()).toContain("at maxRunners (1)");
});
