import assert from "node:assert/strict";
import { HOUR, SECOND } from "../../../lib/core/util/time.ts";
import type { Metadata } from "../../../lib/sandbox/cluster/objects.ts";
import type { JobTruth } from "../../../lib/sandbox/github/types.ts";
import { DEFAULT_QUIRKS } from "../../../lib/sandbox/github/types.ts";
import type { ApiClient } from "../../integration/support/control-plane-client.ts";
import type { Arc } from "../arc/arc.ts";
import type { WriteLog } from "../kubernetes-writes.ts";
import { complaints } from "./complaints.ts";
import type { Flow, GitHubSite } from "./github.ts";

export const SET = "linux";
export const JOBS = 50;
const ORDINARY_JOBS = JOBS - 2;
/** The expired queue token, and the busy runner. */
const INVITED_REFUSAL = /^401 .*\/(messages|acquirejobs)|^400 DELETE .*\/agents\//;

interface Stage {
  flow: Flow;
  site: GitHubSite;
  arc: Arc;
  api: ApiClient;
  writes: WriteLog;
}

/** Gives ARC's Kubernetes writes from the first job's queueing until its last runner has gone. */
export async function playStory(stage: Stage): Promise<{ jobWrites: string[] }> {
  const { site, arc, writes } = stage;
  const setNames = () => site.github.scaleSets.list().map(({ name }) => name);
  await check("ARC creates its set", () => assert.deepEqual(setNames(), [SET]));
  await check("ARC polls on after a poll that brought nothing", () =>
    arc.until("two empty polls", () => site.exchanges.filter(({ status }) => status === 202).length >= 2),
  );
  const before = (await writes.by(arc.group)).length;
  const evictedRunner = await runJobs(stage);
  await check("ARC cleans up its runners", () => awaitCleanUp(stage));
  const jobWrites = (await writes.by(arc.group)).slice(before);

  await check("deleting the AutoscalingRunnerSet deletes the set", async () => {
    await arc.deleteSet();
    assert.deepEqual(setNames(), []);
  });
  await checkProtocol(stage, evictedRunner);
  return { jobWrites };
}

/** Gives the name of the runner that it evicted. */
async function runJobs({ site: { github }, arc, api }: Stage): Promise<string> {
  const [cancelled, evicted] = github.queueJobs({ count: 2, labels: [SET], runs: HOUR });
  const ordinary = github.queueJobs({ count: ORDINARY_JOBS, labels: [SET], runs: 3 * SECOND });
  const ending = async (job: JobTruth) => arc.until(`job ${job.id} to end`, () => job.conclusion);
  const runnerOf = (job: JobTruth) =>
    arc.until(`ARC to record job ${job.id} on the runner that has it`, async () => {
      if (!job.runnerName) return undefined;
      const path = arc.path("ephemeralrunners", job.runnerName);
      const { status } = await api.get<{ status: { workflowRunId?: number } }>(path);
      return status.workflowRunId === job.run.id && job.runnerName;
    });

  await check("ARC understands the refusal to remove a busy runner", async () => {
    await api.send("DELETE", arc.path("ephemeralrunners", await runnerOf(cancelled)));
    await arc.until("ARC to say so", async () =>
      (await arc.log("manager")).some((line) => line.includes("Runner job is still running")),
    );
  });
  github.scaleSets.expireTokens(["queue"]);
  github.cancelRun(cancelled.run.id);
  const name = await runnerOf(evicted);
  const eviction = { apiVersion: "policy/v1", kind: "Eviction", metadata: { name } };
  await api.send("POST", `${arc.path("pods", name)}/eviction`, eviction);

  await check("the job cancelled while it ran ends as cancelled", async () =>
    assert.equal(await ending(cancelled), "cancelled"),
  );
  await check("the job whose pod was evicted fails", async () =>
    assert.equal(await ending(evicted), DEFAULT_QUIRKS.signalledJob),
  );
  await check(`the other ${ORDINARY_JOBS} succeed, each on a runner of its own`, async () => {
    for (const job of ordinary) assert.equal(await ending(job), "success");
    assert.equal(new Set(github.jobs.map(({ runnerName }) => runnerName)).size, JOBS);
  });
  return name;
}

async function awaitCleanUp({ site, arc, api }: Stage): Promise<void> {
  const names = async (resource: "pods" | "secrets" | "ephemeralrunners") =>
    (await api.list<{ metadata: Metadata }>(arc.path(resource)))
      .filter(({ metadata }) => metadata.name.startsWith(`${SET}-`))
      .map(({ metadata }) => `${resource}/${metadata.name}`);
  const nothingIsLeft = async () => {
    const objects = await Promise.all([names("pods"), names("secrets"), names("ephemeralrunners")]);
    const left = [...objects.flat(), ...site.github.registrations.map(({ name }) => `registration ${name}`)];
    if (left.length > 0) throw new Error(`${left.length} remain, such as ${left[0]}`);
    return true;
  };
  await arc.until("every runner to go", nothingIsLeft);
}

async function checkProtocol({ flow, site, arc }: Stage, evictedRunner: string): Promise<void> {
  const methodsOf = (path: RegExp) =>
    site.exchanges.filter(({ route }) => path.test(route)).map(({ route }) => route.split(" ")[0]);
  await check(`ARC ${flow === "acquire" ? "acquires its jobs" : "has no job to acquire"}`, () =>
    assert.equal(methodsOf(/acquirejobs$/).length > 0, flow === "acquire"),
  );
  await check("ARC opens one session, refreshes it when its token is refused, and closes it", () =>
    assert.deepEqual(methodsOf(/\/sessions/), ["POST", "PATCH", "DELETE"]),
  );
  await check("GitHub refuses nothing else", () => {
    const refusals = site.exchanges
      .filter(({ status }) => status !== "held" && status >= 400)
      .map(({ route, status }) => `${status} ${route}`);
    assert.deepEqual(
      refusals.filter((each) => !INVITED_REFUSAL.test(each)),
      [],
    );
  });
  await check("ARC's logs show no protocol error", async () => {
    const lines = [...(await arc.log("manager")), ...(await arc.log("listener"))];
    assert.deepEqual(complaints(lines, evictedRunner), []);
  });
}

async function check(claim: string, verify: () => unknown): Promise<void> {
  try {
    await verify();
  } catch (cause) {
    throw new Error(`${claim}: ${cause}`, { cause });
  }
  console.log(`  ok  ${claim}`);
}
