import { describe, expect, it } from "vitest";
import { Backend } from "../../lib/cli/backend/backend.ts";
import { clearOverride, minimumsPastCap, override, reset } from "../../lib/cli/override/overrides.ts";
import { renderStatus } from "../../lib/cli/status/command.ts";
import { readStatus } from "../../lib/cli/status/status.ts";
import { reinstall, uninstall } from "../../lib/cli/uninstall/uninstall.ts";
import { manifests } from "../../lib/clients/kubernetes/manifests.ts";
import { parseConfig } from "../../lib/config/load.ts";
import { HOUR, MINUTE } from "../../lib/core/util/time.ts";
import { allDone, running, SOURCES } from "../support/fleet.ts";
import { operate } from "../support/operator.ts";
import { isCall, Story } from "../support/story.ts";

const statusOf = async (story) => (await operate(story, readStatus)).pools[0];
const textOf = async (story) => renderStatus(await operate(story, readStatus)).join("\n");

describe("status", () => {
  it("counts runners and jobs, and says what holds the pool back", async () => {
    const story = new Story({ linux: { minRunners: 1, maxRunners: 2 } });
    const [spare] = await story.warm();
    story.cluster.interrupt(spare.name, "drain");
    story.queue({ count: 5, runs: "10m" });
    await story.runFor("2m");

    expect(await statusOf(story)).toMatchObject({ wanted: 2, starting: 0, idle: 0, busy: 2, queued: 3 });
    const text = await textOf(story);
    expect(text).toMatch(/linux +1 +2 +2 +0 +0 +2 +3 +2m +0 +1 +-\n/);
    expect(text).toContain("The pool is at maxRunners (2)");
    expect(text).toContain("1 evicted");
  });

  it("says that its figures are old when nothing reconciles the pool", async () => {
    const story = new Story();
    await story.runFor("2m");
    story.host.queue.copies = () => [];
    await story.runFor("4m");
    expect(await textOf(story)).toContain("has not been reconciled since");
  });
});

describe("reset", () => {
  it("ends a pause at once, whose faults status had listed with their expiry", async () => {
    const story = new Story({ linux: { minRunners: 2, failureLimit: 2, failureWindow: "2h" } });
    const mend = story.breakPods("crash");
    await story.runFor("12m");
    expect(await textOf(story)).toMatch(/Fault \w+ ago, expires in 1h5\dm: the runner exited with an error/);
    const { paused, standingFaults } = await statusOf(story);
    mend();

    expect([paused, await operate(story, (backend) => reset(backend, "linux"))]).toEqual([
      true,
      standingFaults,
    ]);
    await story.until(() => story.idle().length === 2, "25s");
    expect(await statusOf(story)).toMatchObject({ paused: false, standingFaults: 0, holds: [] });
  });

  it("names the pools that there are when given another", async () => {
    const story = new Story();
    await story.runFor("1m");
    await expect(operate(story, (backend) => reset(backend, "linus"))).rejects.toThrow(
      "Its pools are linux.",
    );
  });
});

describe.each(SOURCES)("with a %s pool", (source) => {
  it("an override raises the bounds with no deploy, shows who set it, and expires without ending a job", async () => {
    const story = new Story({ linux: { source, maxRunners: 1 } });
    await story.runFor("1m");
    await operate(story, (backend) =>
      override(backend, "linux", { minRunners: 1, maxRunners: 4 }, 4 * MINUTE),
    );
    const jobs = story.queue({ count: 3, runs: "5m" });
    await story.until(() => running(jobs).length === 3 && story.idle().length === 1);
    expect(await textOf(story)).toMatch(
      /Override of minRunners 1 and maxRunners 4, set by operator, ends in/,
    );

    await story.until(() => allDone(jobs) && story.runners.live("linux").length === 0, "8m");
    expect(await statusOf(story)).toMatchObject({ override: undefined, minRunners: 0, maxRunners: 1 });
    expect(story.result()).toMatchObject({ jobs: { succeeded: 3 }, killedBusy: 0 });
  });

  it("uninstall lets a job finish, leaves nothing of ours, stays so, and can be undone", async () => {
    const story = new Story({ linux: { source, minRunners: 2 } });
    story.github.addForeignRunners({ count: 1, labels: ["other"] });
    await story.warm();
    const { job } = await story.working({ runs: "2m" });
    const news = [];

    const result = await operate(story, (backend) => uninstall(backend, HOUR, (line) => news.push(line)));
    expect([result.drained, job.conclusion]).toEqual([true, "success"]);
    expect(news.join("\n")).toContain("linux waits for 1 job to finish");
    const [later] = story.queue();
    await story.runFor("3m");
    expect([story.cluster.pods, story.github.scaleSets.list(), later.status]).toEqual([[], [], "queued"]);
    expect(story.github.registrations.map(({ foreign }) => foreign)).toEqual([true]);
    expect(story.sent(/^DELETE .*configmaps/, 200)).toHaveLength(1);

    await operate(story, reinstall);
    await story.until(() => later.status === "completed" && story.idle().length === 2, "6m");
  });
});

describe("an override", () => {
  it("leaves an earlier maximum in force for as long as that was meant to last", async () => {
    const story = new Story({ linux: { maxRunners: 5 } });
    await story.runFor("1m");
    const set = (bounds, minutes) =>
      operate(story, (backend) => override(backend, "linux", bounds, minutes * MINUTE));
    await set({ maxRunners: 0 }, 5);
    await expect(set({ minRunners: 1 }, 1)).rejects.toThrow(
      /above the maximum of 0, which operator set until/,
    );
    await set({ minRunners: 0 }, 2);
    expect(await set({ minRunners: 0 }, 1)).toMatchObject({ minRunners: 0, maxRunners: 0 });
    expect(await textOf(story)).toMatch(/Override of minRunners 0, .* Override of maxRunners 0, /);
    const [job] = story.queue();
    await story.runFor("4m");
    expect([job.status, story.cluster.pods]).toEqual(["queued", []]);
    await story.until(() => job.status !== "queued", "4m");
  });

  it("lifts an earlier maximum when it names another, and does not prolong one that it does not name", async () => {
    const story = new Story({ linux: { maxRunners: 5 } });
    await story.runFor("1m");
    const set = (bounds, length) => operate(story, (backend) => override(backend, "linux", bounds, length));
    await set({ maxRunners: 0 }, HOUR);
    await set({ maxRunners: 8 }, MINUTE);
    await set({ minRunners: 6 }, HOUR);
    await story.runFor("10s");
    expect(await statusOf(story)).toMatchObject({ minRunners: 6, maxRunners: 8 });
    await story.runFor("2m");
    expect(await statusOf(story)).toMatchObject({ minRunners: 5, maxRunners: 5 });
  });

  it("is said to pass the cap when it does so together with other pools' minimums and overrides", async () => {
    const pools = { linux: {}, arm: { minRunners: 1 }, gpu: {} };
    const story = new Story(pools, { config: { maxRunners: 4, pools } });
    await story.runFor("1m");
    const raise = (pool, minRunners) =>
      operate(story, (backend) =>
        override(backend, pool, { minRunners }, HOUR).then(() => minimumsPastCap(backend)),
      );
    expect(await raise("linux", 3)).toBeUndefined();
    expect(await raise("gpu", 1)).toMatch(/come to 5, past the cap of 4/);
  });

  it("outranks a schedule, is refused above the maximum, and can be cleared", async () => {
    const closed = { start: "0 0 * * *", end: "0 23 * * *", maxRunners: 0 };
    const story = new Story({ linux: { maxRunners: 5, schedules: [closed] } });
    await story.runFor("1m");
    const set = (bounds) => operate(story, (backend) => override(backend, "linux", bounds, HOUR));
    await expect(set({ minRunners: 6 })).rejects.toThrow("--min 6 is above the maximum of 5");
    await set({ minRunners: 2 });
    await story.until(() => story.idle().length === 2, "1m");
    await operate(story, (backend) => clearOverride(backend, "linux"));
    await story.until(() => story.idle().length === 0, "4m");
  });
});

describe("an uninstall", () => {
  it("recommends deleting what is this deployment's alone, and no namespace or service account", async () => {
    const story = new Story();
    await story.runFor("1m");
    const { remains } = await operate(story, ({ backplane, clock }) =>
      uninstall(new Backend(backplane, { kind: "stack", name: "builds" }, clock), HOUR, () => {}),
    );
    const commands = remains.filter(({ removal }) => removal.includes("kubectl"));
    expect(commands).toHaveLength(1);
    const [, kinds, label, value] = /^kubectl delete (\S+) --all-namespaces --selector (\S+)=(\S+)/.exec(
      commands[0].removal,
    );
    const arc = {
      containerMode: "kubernetes",
      template: { spec: { serviceAccountName: "set-gha-rs-kube-mode" } },
      workVolumeClaim: { storageClassName: "gp3" },
    };
    const applied = ["builds", "other"].flatMap((name) =>
      manifests(
        parseConfig({
          name,
          github: { url: "https://github.com/acme" },
          cluster: "ci",
          namespace: "arc",
          pools: { arc },
        }),
      ),
    );
    const deleted = applied.filter(
      ({ kind, metadata }) =>
        metadata.labels?.[label] === value &&
        kinds.split(",").includes(`${kind.toLowerCase()}s`.replace("poddisruptionbudgets", "pdb")),
    );
    expect(deleted.map(({ kind, metadata }) => `${kind} ${metadata.name}`)).toEqual([
      "Role rollcall:builds",
      "RoleBinding rollcall:builds",
      "PodDisruptionBudget builds-busy",
      "Role rollcall:builds:arc",
      "RoleBinding rollcall:builds:arc",
      "ClusterRole rollcall:builds",
      "ClusterRoleBinding rollcall:builds",
    ]);
  });

  it.each([/^POST .*runnerscalesets\?/, /^POST .*\/sessions\?/])(
    "deletes a set though it comes during %s",
    async (call) => {
      const story = new Story({ linux: { source: "scale-set" } });
      let stalled = false;
      story.host.calls.interfere = (each, invocation) => {
        if (stalled || invocation.function !== "listener" || !isCall(each, call)) return undefined;
        stalled = true;
        return { kind: "stall", when: "after", duration: 5000 };
      };
      await story.until(() => stalled);
      const result = await operate(story, (backend) => uninstall(backend, HOUR, () => {}));
      expect([result.drained, story.github.scaleSets.list()]).toEqual([true, []]);
    },
  );

  it("does not take an earlier one's end for its own", async () => {
    const story = new Story({ linux: { minRunners: 2 } });
    await story.warm();
    await operate(story, (backend) => uninstall(backend, HOUR, () => {}));
    await operate(story, reinstall);
    await operate(story, (backend) => uninstall(backend, HOUR, () => {}));
    await story.runFor("10s");
    expect(story.cluster.pods).toEqual([]);
  });

  it("says what it waits for when it runs out of time, and does not bind a new stack on the same table", async () => {
    const story = new Story({ linux: { minRunners: 1 } });
    await story.warm();
    await story.working({ runs: "30m" });
    const result = await operate(story, (backend) => uninstall(backend, MINUTE, () => {}));
    expect(result).toMatchObject({ drained: false, waiting: [expect.stringContaining("1 job to finish")] });

    story.host.deploy({ ...story.host.deployment, installation: "another" });
    await story.until(() => story.idle().length === 1);
  });
});
