import { describe, expect, it } from "vitest";
import { MINUTE } from "../../../lib/core/util/time.ts";
import { decode } from "../../../lib/ledger/ledger.ts";
import { isCall, Story } from "../../support/story.ts";

const RERUN = /^POST .*\/rerun(-failed-jobs)?$/;
const RERUN_ONE = /^POST .*\/jobs\/\d+\/rerun$/;
const ON = { rerunInterrupted: true };
const capacity = (type) => ({ spec: { nodeSelector: { "karpenter.sh/capacity-type": type } } });

class Reruns extends Story {
  /** Queues jobs in one run, and returns them once all are well under way. */
  async running(options = {}) {
    const jobs = this.queue({ runs: "5m", oneRun: true, ...options });
    await this.until(() => jobs.every(({ status }) => status === "in_progress"));
    await this.runFor("20s");
    return jobs;
  }

  /** Takes a job's runner away, and waits until GitHub has ended the job. */
  async lose(job, how = "drain") {
    const { id } = job;
    this.cluster.interrupt(job.runnerName, how);
    await this.until(() => job.status === "completed" || job.id !== id, "15m");
  }

  history(type) {
    return this.ledger
      .items()
      .filter(({ pk }) => pk.startsWith("history#"))
      .map((item) => decode(item))
      .filter((record) => record.type === type);
  }

  total(name, cause = undefined) {
    return this.totals
      .filter((line) => line.metric === name && line.cause === (cause ?? line.cause))
      .reduce((sum, { value }) => sum + value, 0);
  }

  /** The attempts that Rollcall re-ran. */
  get retried() {
    return this.github.reruns.filter(({ by }) => by === "app").map(({ attempt }) => attempt);
  }

  async expectNoRerun(figures = {}) {
    await this.runFor("30m");
    expect(this.sent(RERUN)).toEqual([]);
    this.expectClean({ errors: { invocations: 0 }, ...figures });
  }

  /** One request in all, after which every job passed. */
  async expectOneRerun(jobs) {
    await this.runFor("30m");
    expect(this.sent(RERUN).map(({ status }) => status)).toEqual([201]);
    this.expectClean({
      jobs: { succeeded: this.github.jobs.length, reruns: jobs },
      errors: { invocations: 0 },
    });
  }
}

describe.each([
  { listener: true, signalledJob: "failure" },
  { listener: true, signalledJob: "cancelled" },
  { listener: false, signalledJob: "failure" },
  { listener: false, signalledJob: "cancelled" },
])("with listener $listener, where a signalled job ends as $signalledJob", ({ listener, signalledJob }) => {
  const begin = (pools = { linux: ON }, quirks = {}) =>
    new Reruns(pools, { world: { listener }, quirks: { signalledJob, ...quirks } });

  describe("a lost job is re-run", () => {
    it.each(["spot", "spot-late", "drain", "power-off", "delete"])("after %s", async (how) => {
      const story = begin();
      const [job] = await story.running();
      await story.lose(job, how);
      await story.expectOneRerun(1);
    });

    it("when GitHub's annotations leave out the shutdown signal", async () => {
      const story = begin({ linux: ON }, { annotatesShutdown: false });
      const [job] = await story.running();
      await story.lose(job);
      await story.expectOneRerun(1);
    });

    it.each([
      [
        "a Docker pull was retried",
        { warnings: ["Docker pull failed with exit code 1, back off 4 seconds before retry."] },
      ],
      [
        "a step with continue-on-error failed",
        { annotations: ["Process completed with exit code 2."], steps: ["success", "cancelled"] },
      ],
    ])("though %s", async (_, earlier) => {
      const story = begin();
      const [job] = await story.running();
      Object.assign(job.run.jobs[0], structuredClone(earlier));
      await story.lose(job);
      await story.expectOneRerun(1);
    });

    it("unless an action had failed before, with no exit code", async () => {
      const story = begin();
      const [job] = await story.running();
      Object.assign(job.run.jobs[0], { annotations: ["3 tests failed"], steps: ["failure", "cancelled"] });
      await story.lose(job);
      await story.expectNoRerun();
    });

    it("with another that was lost seven minutes later, once their run has ended", async () => {
      const story = begin();
      const [first, second] = await story.running({ count: 3, runs: "12m" });
      await story.lose(first, "spot");
      await story.runFor("5m");
      await story.lose(second, "spot");
      await story.expectOneRerun(2);
    });

    it("with the siblings that fail-fast cancelled, running or queued", async () => {
      const story = begin({ linux: { ...ON, maxRunners: 3 } });
      const jobs = story.queue({ count: 4, runs: "5m", failFast: true });
      await story.runFor("1m");
      await story.lose(jobs.find(({ status }) => status === "in_progress"));
      await story.expectOneRerun(4);
    });

    it("with one that another pool lost in the same run", async () => {
      const story = begin({ linux: ON, arm: ON });
      const [linux] = await story.running();
      const [arm] = await story.running({ labels: ["arm"], runId: linux.run.id });
      story.cluster.interrupt(arm.runnerName, "drain");
      await story.lose(linux);
      await story.expectOneRerun(2);
    });

    it.each([
      ["failed", { ends: "failure" }],
      ["ran out of memory", { ends: "oom" }],
      ["timed out", { timeout: 2 * MINUTE }],
    ])("alone when its sibling %s", async (_, twist) => {
      const story = begin();
      const [lost] = await story.running();
      const [sibling] = await story.running({ runId: lost.run.id, ...twist });
      await story.lose(lost);
      await story.runFor("40m");
      expect(story.sent(RERUN)).toEqual(story.sent(RERUN_ONE, 201));
      expect([lost, sibling]).toMatchObject([{ reruns: 1, conclusion: "success" }, { reruns: 0 }]);
    });

    it.each([{ branch: "other" }, { workflow: "Other" }])("despite a newer run with %j", async (twist) => {
      const story = begin();
      const [job] = await story.running();
      story.queue(twist);
      await story.lose(job);
      await story.expectOneRerun(1);
    });

    it("twice at most", async () => {
      const story = begin();
      const [job] = await story.running();
      for (const attempt of [1, 2, 3]) {
        await story.until(() => job.run.attempt === attempt && job.status === "in_progress", "10m");
        await story.runFor("20s");
        await story.lose(job);
      }
      await story.runFor("30m");
      expect(story.retried).toEqual([1, 2]);
      story.expectClean({ pools: { linux: { interruptions: 3, faults: 0 } } });
    });
  });

  describe("nothing is re-run", () => {
    it.each(["failure", "oom"])("for a job that ends in %s", async (ends) => {
      const story = begin();
      await story.running({ ends });
      await story.expectNoRerun({ jobs: { failed: 1 } });
    });

    it.each(["failure", "oom"])("for a job that ends in %s on a warned node", async (ends) => {
      const story = begin();
      const [job] = await story.running({ ends, runs: "90s" });
      await story.lose(job, "spot");
      await story.expectNoRerun({ jobs: { failed: 1 } });
    });

    it("for a job that passes on a warned node", async () => {
      const story = begin();
      const [job] = await story.running({ runs: "90s" });
      await story.lose(job, "spot");
      await story.expectNoRerun({ jobs: { succeeded: 1 } });
    });

    it("for a job that outgrew its own storage limit", async () => {
      const story = begin();
      const [job] = await story.running();
      await story.lose(job, "own-storage-limit");
      await story.expectNoRerun({ jobs: { succeeded: 0 } });
    });

    it.each(["person", "superseded"])("when the run is cancelled after the loss: %s", async (kind) => {
      const story = begin();
      const [job] = await story.running({ count: 2 });
      await story.lose(job);
      story.github.cancelRun(job.run.id, kind);
      await story.expectNoRerun({ pools: { linux: { interruptions: 1 } } });
    });

    it.each(["spot", "drain", "power-off"])("when a person cancels the job just before %s", async (how) => {
      const story = begin();
      const [job] = await story.running();
      story.github.cancelRun(job.run.id);
      story.cluster.interrupt(job.runnerName, how);
      await story.expectNoRerun({ jobs: { cancelled: 1 } });
    });

    it("when a newer run of the workflow and branch exists", async () => {
      const story = begin();
      const [job] = await story.running({ count: 2 });
      await story.lose(job);
      story.queue();
      await story.expectNoRerun({ pools: { linux: { interruptions: 1 } } });
    });

    it("when a person has re-run it already, and it has failed by itself", async () => {
      const story = begin();
      const [job] = await story.running({ ends: "failure", runs: "40s" });
      const stop = story.github.onChange(({ kind }) => {
        if (kind !== "job-ended") return;
        stop();
        story.github.rerun(job.run.id);
      });
      await story.lose(job);
      await story.expectNoRerun({ jobs: { failed: 1, reruns: 1 } });
    });

    it("when one request cannot cover two lost jobs without a third that failed by itself", async () => {
      const story = begin();
      const lost = await story.running({ count: 2 });
      await story.running({ runId: lost[0].run.id, ends: "failure" });
      for (const job of lost) await story.lose(job);
      await story.expectNoRerun({ pools: { linux: { interruptions: 2 } } });
    });

    it("by default, though the history shows the loss", async () => {
      const story = begin({ linux: {} });
      const [job] = await story.running();
      await story.runFor("2m");
      await story.lose(job);
      await story.expectNoRerun();
      const minutes = (job.completedAt - job.startedAt) / MINUTE;
      expect(story.history("runner")).toMatchObject([
        { name: job.runnerName, ending: { kind: "interrupted" }, lostMinutes: expect.closeTo(minutes, 0) },
      ]);
    });
  });

  it.each([false, { except: ["CI"] }])(
    "leaves alone the lost job of a pool with %j, in a run that another pool re-runs",
    async (rerunInterrupted) => {
      const story = begin({ linux: ON, deploy: { rerunInterrupted } });
      const [build] = await story.running();
      const [deploy] = await story.running({ labels: ["deploy"], runId: build.run.id });
      await story.lose(build);
      await story.lose(deploy);
      await story.runFor("30m");
      expect([build.reruns, deploy.reruns]).toEqual([1, 0]);
    },
  );

  it("counts the interruption, the minutes lost and the re-run once each", async () => {
    const story = begin();
    const [job] = await story.running();
    await story.lose(job, "spot");
    await story.expectOneRerun(1);
    const { cause } = story.endings().find(({ kind }) => kind === "interrupted");
    expect([story.total("Interruptions"), story.total("Interruptions", cause)]).toEqual([1, 1]);
    expect(story.total("JobMinutesLost")).toBeCloseTo(2.2, 0);
    expect(story.total("Reruns")).toBe(1);
    expect(story.history("rerun")).toHaveLength(1);
  });
});

describe("a workflow named Nightly build, in nightly-build.yml,", () => {
  it.each([
    [{ only: ["nightly BUILD"] }, 1],
    [{ only: ["CI", "nightly-build.yml"] }, 1],
    [{ except: ["Nightly", "build.yml"] }, 1],
    [{ only: ["CI"] }, 0],
    [{ except: ["Nightly build"] }, 0],
    [{ except: ["Nightly-Build.yml"] }, 0],
    [{ only: ["Nightly build"], except: ["nightly-build.yml"] }, 0],
  ])("under %j is re-run %i times", async (rerunInterrupted, reruns) => {
    const story = new Reruns({ linux: { rerunInterrupted } });
    const [job] = await story.running({ workflow: "Nightly build" });
    await story.lose(job);
    await story.runFor("15m");
    story.expectClean({ jobs: { reruns, succeeded: reruns } });
  });
});

describe("a re-run", () => {
  it("runs on the fallback's pods, and later jobs on spot again", async () => {
    const fallback = { template: capacity("on-demand"), stormShare: 1 };
    const story = new Reruns({ linux: { ...ON, template: capacity("spot"), fallback } });
    await story.running({ count: 5, runs: "20m", workflow: "Other" });
    const [job] = await story.running();
    await story.lose(job, "spot");
    await story.until(() => job.reruns === 1 && job.status === "in_progress", "10m");
    expect(story.cluster.pod(job.runnerName).node.capacity).toBe("on-demand");
    expect((await story.working()).pod.node.capacity).toBe("spot");
  });

  it.each([
    ["checks-read", /Checks/],
    ["actions-write", /Actions/],
  ])("waits behind a hold while the App lacks %s, and holds up no job", async (permission, words) => {
    const story = new Reruns({ linux: ON });
    const grant = story.github.withhold(permission);
    const [job] = await story.running();
    await story.lose(job);
    await story.runFor("10m");
    expect(story.retried).toEqual([]);
    expect(story.rows().state.holds.map(({ message }) => message)).toEqual([expect.stringMatching(words)]);
    expect(story.sent(/./, 403).length).toBeLessThan(30);
    await story.working({ workflow: "Other" });
    grant();
    await story.runFor("20m");
    expect(story.holds()).toEqual([]);
    story.expectClean({ jobs: { succeeded: 2, reruns: 1 } });
  });

  it.each(["outage", "drop-webhooks", "duplicate-webhooks", "shuffle-webhooks", "rate-limited"])(
    "is asked for once despite %s around the loss",
    async (github) => {
      const story = new Reruns({ linux: ON });
      const [job] = await story.running();
      story.apply({ github, for: "5m" });
      await story.lose(job);
      await story.runFor("45m");
      expect(story.retried).toEqual([1]);
      story.expectClean({ jobs: { succeeded: 1 } });
    },
  );

  it("is counted though GitHub's reply is lost", async () => {
    const story = new Reruns({ linux: ON });
    const [job] = await story.running();
    story.host.calls.interfere = (call) =>
      isCall(call, RERUN) ? { kind: "fail", when: "after" } : undefined;
    await story.lose(job);
    await story.expectOneRerun(1);
    expect(story.total("Reruns")).toBe(1);
  });

  it.each(["drain", "delete", "power-off"])(
    "is not for a job that ran out of memory just before %s",
    async (how) => {
      const story = new Reruns({ linux: ON });
      await story.runFor("2m");
      const [job] = await story.running({ ends: "oom", runs: "1m" });
      await story.runFor(job.startedAt + MINUTE + 1 - story.now);
      await story.lose(job, how);
      await story.expectNoRerun({ jobs: { failed: 1 } });
    },
  );

  it("by a person is not taken for Rollcall's own, which GitHub had refused", async () => {
    const story = new Reruns({ linux: ON });
    story.github.withhold("actions-write");
    const [job] = await story.running();
    await story.lose(job);
    await story.until(() => story.sent(RERUN, 403).length > 0);
    story.github.rerun(job.run.id);
    await story.runFor("15m");
    expect(story.history("rerun")).toMatchObject([{ outcome: "already-rerun" }]);
  });

  /** The second attempt soon fails by itself, so GitHub would grant a repeated request. */
  async function loseWith(interfere) {
    const story = new Reruns({ linux: ON }, { world: { listener: false } });
    const [job] = await story.running({ ends: "failure", runs: "40s" });
    story.host.calls.interfere = interfere;
    await story.lose(job);
    await story.runFor("15m");
    return story;
  }

  it.each([
    { kind: "kill", when: "before" },
    { kind: "kill", when: "after" },
    { kind: "fail", when: "before" },
    { kind: "fail", when: "after" },
  ])(
    "happens exactly once with a $kind $when any call on the way to it",
    async (mishap) => {
      const calls = [];
      await loseWith((call, { requestId }) => void calls.push({ ...call, requestId }));
      const request = calls.find((call) => isCall(call, RERUN));
      expect(request).toBeDefined();
      const involved = new Set(
        calls
          .filter(({ target }) => /run#|loss#|\/runs\/\d+|annotations/.test(target))
          .map(({ requestId }) => requestId),
      );
      expect(involved).toContain(request.requestId);
      for (const [index, { requestId, operation, target }] of calls.entries()) {
        if (!involved.has(requestId)) continue;
        let made = 0;
        const story = await loseWith(() => (made++ === index ? mishap : undefined));
        expect(story.retried, `call ${index}: ${operation} ${target}`).toEqual([1]);
        story.expectClean({ jobs: { failed: 1, reruns: 1 } });
      }
    },
    120_000,
  );
});
