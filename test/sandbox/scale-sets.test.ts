import { afterEach, beforeEach, describe, expect, it, vi } from "vitest";
import { DAY, HOUR, MINUTE, SECOND } from "../../lib/core/util/time.ts";
import { Calls } from "../../lib/sandbox/calls.ts";
import { sandboxCredentials } from "../../lib/sandbox/credentials.ts";
import { SandboxGitHub } from "../../lib/sandbox/github/github.ts";
import { SCALE_SET_QUIRKS } from "../../lib/sandbox/github/scale-sets/quirks.ts";
import { isHeld } from "../../lib/sandbox/held.ts";
import { RealTime } from "../../lib/sandbox/real-time.ts";
import { Scheduler } from "../../lib/sandbox/scheduler.ts";
import { serve } from "../../lib/sandbox/serve.ts";

const SETS = "_apis/runtime/runnerscalesets";
const AGENTS = "_apis/distributedtask/pools/0/agents";
const credentials = sandboxCredentials().github;
const pass = (time) => vi.advanceTimersByTimeAsync(time);
const kinds = (items) => items.map(({ messageType }) => messageType);
const failure = (status, name) => ({ status, json: { typeName: expect.stringContaining(name) } });
const fakeTime = {
  now: () => Date.now(),
  after(delay, step) {
    const timer = setTimeout(step, delay);
    return () => clearTimeout(timer);
  },
};

function parsed(response) {
  const text = response.body.replace(/^\uFEFF/, "");
  const json = text.startsWith("{") ? JSON.parse(text) : undefined;
  return { ...response, json, items: json?.messageId ? JSON.parse(json.body) : [] };
}

/** A GitHub with one set, `linux`, and a session on it. */
function setUp(quirks = {}, { timeline = fakeTime, url = "https://github.com/acme" } = {}) {
  let draws = 0;
  const random = () => (++draws * 0.618034) % 1;
  const options = {
    timeline,
    random,
    url,
    quirks,
    deliver: async () => 202,
    connect: SECOND,
    pickup: SECOND,
  };
  const github = new SandboxGitHub({ ...credentials, ...options });
  const send = (authorization, method, url, body?) =>
    parsed(
      github.handle({ method, url, headers: { authorization }, body: JSON.stringify(body), timeout: MINUTE }),
    );
  const rest = (method, path, body?) =>
    send(`Bearer ${credentials.personalAccessToken}`, method, github.apiUrl + path, body);
  function signIn() {
    const { token } = rest("POST", "/orgs/acme/actions/runners/registration-token").json;
    const ask = () =>
      send(`RemoteAuth ${token}`, "POST", `${github.apiUrl}/actions/runner-registration`, {
        url,
        runner_event: "register",
      });
    const first = ask();
    return { ...(first.status === 401 ? ask() : first).json, firstStatus: first.status };
  }
  const admin = signIn();
  const call = (method, path, body?, token = admin.token) =>
    send(
      `Bearer ${token}`,
      method,
      `${admin.url}${path}${path.includes("?") ? "&" : "?"}api-version=6.0-preview`,
      body,
    );
  const created = call("POST", SETS, {
    name: "linux",
    runnerGroupId: 1,
    labels: [{ name: "Linux" }, { name: "x64" }],
  });
  const set = `${SETS}/${created.json.id}`;
  let session = {};
  function open() {
    const response = call("POST", `${set}/sessions`, { ownerName: "us" });
    if (response.status === 200) session = response.json;
    return response;
  }
  open();
  const onSession = (method, token?) =>
    call(method, `${set}/sessions/${session.sessionId}`, undefined, token);
  const asQueue = (method, path, body?) =>
    call(method, `${set}/${path}`, body, session.messageQueueAccessToken);
  const pollRequest = ({ capacity = 100, last = 0 } = {}) => ({
    method: "GET",
    url: `${session.messageQueueUrl}&lastMessageId=${last}`,
    headers: {
      authorization: `Bearer ${session.messageQueueAccessToken}`,
      "x-scalesetmaxcapacity": `${capacity}`,
    },
    timeout: 2 * MINUTE,
  });
  /** What it returns is filled in when the answer comes. */
  function poll(options?) {
    const response = github.handle(pollRequest(options));
    if (!isHeld(response)) return parsed(response);
    const answer = {};
    response.hold((late) => Object.assign(answer, parsed(late)));
    return answer;
  }
  /** Polls, acknowledges and acquires for so long, and returns the items. */
  async function listen(time, capacity?) {
    const items = [];
    for (let waited = 0; waited < time; waited += SECOND) {
      const answer = poll({ capacity });
      await pass(SECOND);
      if (!answer.json?.messageId) continue;
      items.push(...answer.items);
      asQueue("DELETE", `messages/${answer.json.messageId}`);
      const available = answer.items.filter(({ acquireJobUrl }) => acquireJobUrl);
      asQueue(
        "POST",
        "acquirejobs",
        available.map(({ runnerRequestId }) => runnerRequestId),
      );
    }
    return items;
  }
  const register = (name) => call("POST", `${set}/generatejitconfig`, { name, workFolder: "_work" });
  const start = (jitConfig) => github.startRunner({ jitConfig, onExit() {} });
  function launch(name) {
    const { runner, encodedJITConfig } = register(name).json;
    start(encodedJITConfig);
    return runner;
  }
  const queue = (script = {}) => github.queueJobs({ count: 1, labels: ["linux"], runs: MINUTE, ...script });
  const statistics = () => github.scaleSets.list()[0].statistics;
  const calls = { rest, signIn, call, open, onSession, asQueue, pollRequest, poll, listen, register };
  return { github, admin, created, set, ...calls, start, launch, queue, statistics };
}

beforeEach(() => vi.useFakeTimers({ now: Date.UTC(2026, 0, 1) }));
afterEach(() => vi.useRealTimers());

describe("a job's way through a set", () => {
  const otherWays = Object.entries(SCALE_SET_QUIRKS).flatMap(([name, [, ...values]]) =>
    values.map((value) => ({ [name]: value })),
  );

  it.each([{}, ...otherWays])("is told from assignment to completion with %j", async (quirks) => {
    const { launch, queue, listen, statistics } = setUp(quirks);
    const [job] = queue();
    const runner = launch("a");
    const items = await listen(2 * MINUTE);
    expect(job).toMatchObject({ conclusion: "success", runnerName: "a" });
    expect(items.slice(quirks.assignment ? 1 : 0)).toMatchObject([
      {
        messageType: "JobAssigned",
        workflowRunId: job.run.id,
        jobId: expect.stringMatching(/^[\da-f-]{36}$/),
      },
      { messageType: "JobStarted", runnerId: runner.id, runnerName: "a" },
      ...Array(quirks.earlyJobCompleted ? 2 : 1).fill({ messageType: "JobCompleted", result: "succeeded" }),
    ]);
    expect(items[0].runnerRequestId > 0).toBe(quirks.assignment === "acquire");
    expect(new Set(Object.values(statistics()))).toEqual(new Set([0]));
  });

  it.each(["direct", "acquire"])("stops at the capacity with %s assignment", async (assignment) => {
    const { queue, launch, listen, statistics } = setUp({ assignment });
    queue({ count: 5 });
    launch("a");
    await listen(5 * SECOND, 0);
    expect(statistics()).toMatchObject({ totalAssignedJobs: 0, totalIdleRunners: 1 });
    await listen(5 * SECOND, 3);
    expect(statistics()).toMatchObject({ totalAssignedJobs: 3, totalRunningJobs: 1, totalBusyRunners: 1 });
  });

  it("needs the set's labels, and a group that admits the repository", async () => {
    const { github, rest, queue, listen } = setUp();
    queue({ labels: ["linux", "gpu"] });
    queue({ public: true });
    expect(await listen(5 * SECOND)).toEqual([]);
    expect(rest("GET", "/orgs/acme/actions/runner-groups").json.runner_groups).toMatchObject([
      { allows_public_repositories: false },
    ]);
    github.allowPublicRepositories();
    expect(await listen(5 * SECOND)).toMatchObject([{ repositoryName: "public-app" }]);
  });

  it("is open to a REST runner only while it is unassigned", async () => {
    const { rest, start, queue, listen } = setUp();
    const jobs = queue({ count: 2, runs: HOUR });
    await listen(5 * SECOND, 1);
    for (const name of ["a", "b"]) {
      const body = { name, labels: ["linux"], runner_group_id: 1 };
      start(rest("POST", "/orgs/acme/actions/runners/generate-jitconfig", body).json.encoded_jit_config);
    }
    await listen(5 * SECOND, 1);
    expect(jobs.map(({ status }) => status).sort()).toEqual(["in_progress", "queued"]);
  });

  it.each([false, true])(
    "begins with no session only if assignsWithoutSession: %s",
    async (assignsWithoutSession) => {
      const { onSession, queue, statistics } = setUp({ assignsWithoutSession });
      onSession("DELETE");
      queue();
      await pass(MINUTE);
      expect(statistics().totalAssignedJobs).toBe(Number(assignsWithoutSession));
    },
  );

  it.each([
    [{}, "queued", 1],
    [
      { afterLastRequeue: "fails", requeueKeepsJobId: false, longestRequeueDelay: 30 * SECOND },
      "completed",
      4,
    ],
  ])("starts again three times if no runner comes, with %j", async (quirks, status, ids) => {
    const { queue, listen } = setUp(quirks);
    const [job] = queue();
    const items = await listen(25 * MINUTE);
    expect(items.filter(({ result }) => result === "canceled")).toHaveLength(3);
    expect(new Set(items.map(({ jobId }) => jobId)).size).toBe(ids);
    expect(job.status).toBe(status);
  });

  it("ends as canceled when its run is cancelled", async () => {
    const { queue, listen } = setUp();
    queue({ cancelAfter: 3 * SECOND });
    expect((await listen(6 * MINUTE)).slice(1)).toMatchObject([{ result: "canceled", runnerId: 0 }]);
  });

  it("is announced again to a new session until it is acquired, once", async () => {
    const { set, call, queue, poll, onSession, open, asQueue } = setUp({
      assignment: "acquire",
      unackedReturn: false,
    });
    expect(call("GET", `${set}/acquirablejobs`).status).toBe(204);
    queue();
    await pass(2 * SECOND);
    onSession("DELETE");
    open();
    await pass(SECOND);
    const { items } = poll();
    expect(call("GET", `${set}/acquirablejobs`).json.value).toEqual(items);
    const ids = [items[0].runnerRequestId];
    expect(call("POST", `${set}/acquirejobs`, ids).status).toBe(401);
    expect(asQueue("POST", "acquirejobs", [...ids, ...ids, 99]).json.value).toEqual(ids);
  });
});

describe("the queue", () => {
  async function withBacklog(quirks?) {
    const sandbox = setUp(quirks);
    const first = sandbox.poll();
    sandbox.queue({ count: 60 });
    await pass(2 * SECOND);
    return { ...sandbox, first };
  }

  it("holds a poll for 50 seconds, and no longer than an outage lets it", async () => {
    const { github, poll } = setUp();
    const quiet = poll();
    await pass(49 * SECOND);
    expect(quiet).toEqual({});
    await pass(SECOND);
    expect(quiet.status).toBe(202);
    const cut = poll();
    github.impose("outage");
    expect(Math.min(cut.status, poll().status)).toBeGreaterThanOrEqual(500);
  });

  it("sends 50 items at most, and repeats a message until it is acknowledged", async () => {
    const { first, poll, asQueue } = await withBacklog();
    expect(first.items).toHaveLength(50);
    expect(poll().json).toEqual(first.json);
    expect(poll({ last: 1 }).items).toHaveLength(10);
    expect(asQueue("DELETE", "messages/1").status).toBe(204);
    expect(poll().json.messageId).toBe(2);
  });

  it.each([
    [{}, 2],
    [{ messageIdsRestart: true }, 1],
    [{ unackedReturn: false }, undefined],
  ])("with %j gives the next session message %s", async (quirks, messageId) => {
    const { asQueue, onSession, open, poll } = await withBacklog(quirks);
    asQueue("DELETE", "messages/1");
    onSession("DELETE");
    expect(open().json.statistics.totalAssignedJobs).toBe(60);
    expect(poll().json?.messageId).toBe(messageId);
  });

  it.each([
    ["delivery", 61],
    ["creation", 60],
  ])("gives statistics as of a message's %s", async (statisticsAsOf, assigned) => {
    const { queue, poll } = await withBacklog({ statisticsAsOf });
    queue();
    await pass(2 * SECOND);
    expect(poll().json.statistics.totalAssignedJobs).toBe(assigned);
  });

  it("can send an empty 200, a byte order mark and a late JobStarted", async () => {
    const sandbox = await withBacklog({ emptyPolls: true, byteOrderMark: true, lateJobStarted: true });
    expect([2, 3, 4, 5].map(() => sandbox.poll({ last: 1 }).body.slice(0, 1))).toEqual([
      "\uFEFF",
      "\uFEFF",
      "\uFEFF",
      "",
    ]);
    const waiting = sandbox.poll({ last: 2 });
    sandbox.launch("a");
    await pass(51 * SECOND);
    expect([waiting.status, ...kinds(sandbox.poll({ last: 2 }).items)]).toEqual([202, "JobStarted"]);
  });

  it("under late-webhooks, shows a start or an end 90 s late, in its statistics too", async () => {
    const { github, launch, listen, queue, statistics } = setUp();
    const heard = async (seconds) => {
      const items = kinds(await listen(seconds * SECOND));
      const { totalAssignedJobs, totalRunningJobs, totalBusyRunners } = statistics();
      return [items, totalAssignedJobs, totalRunningJobs, totalBusyRunners];
    };
    github.impose("late-webhooks");
    launch("a");
    await listen(5 * SECOND);
    const [job] = queue({ runs: 100 * SECOND });

    expect(await heard(88)).toEqual([["JobAssigned"], 1, 0, 0]);
    expect(job.status).toBe("in_progress");
    expect(await heard(6)).toEqual([["JobStarted"], 1, 1, 1]);
    expect(await heard(94)).toEqual([[], 1, 1, 0]);
    expect(job.status).toBe("completed");
    expect(await heard(6)).toEqual([["JobCompleted"], 0, 0, 0]);
  });
});

describe("sessions and tokens", () => {
  it("allows one session, until it has been left alone for 90 seconds", async () => {
    const { open, onSession, poll } = setUp();
    poll();
    await pass(139 * SECOND);
    expect(open()).toMatchObject(failure(409, "SessionConflictException"));
    await pass(SECOND);
    expect([poll(), onSession("PATCH")]).toMatchObject(
      Array(2).fill(failure(400, "SessionExpiredException")),
    );
    expect(open().status).toBe(200);
  });

  it("lets tokens run out, the admin's when its exp says", async () => {
    const { admin, call, listen, poll } = setUp({ adminTokenLife: 5 * MINUTE, queueTokenLife: 6 * MINUTE });
    const { exp } = JSON.parse(Buffer.from(admin.token.split(".")[1], "base64url").toString());
    await listen(exp * SECOND - Date.now());
    expect([call("GET", SETS).status, poll().status]).toEqual([401, undefined]);
    await pass(MINUTE);
    expect(poll().status).toBe(401);
  });

  it("can refuse a new registration token once, and a session to another process", () => {
    const { github, admin, signIn, onSession } = setUp({
      resumesSession: false,
      slowRegistrationToken: true,
    });
    const other = signIn().token;
    expect([admin.firstStatus, onSession("PATCH").status, onSession("PATCH", other).status]).toEqual([
      401, 200, 409,
    ]);
    github.scaleSets.expireTokens(["queue"]);
    expect(onSession("PATCH", other).status).toBe(200);
  });

  it("names the holder of someone else's set, and counts writes to it", async () => {
    const { github, call } = setUp();
    const id = github.scaleSets.plant({ name: "theirs" });
    const release = github.scaleSets.holdSession("theirs", { owner: "arc" });
    const open = () => call("POST", `${SETS}/${id}/sessions`, { ownerName: "us" });
    await pass(10 * MINUTE);
    expect(open().json.message).toContain("owner arc");
    release();
    expect([open().status, github.counters.foreignWrites]).toEqual([200, 2]);
  });
});

describe("sets and their runners", () => {
  it("finds a set by group and name, keeps names unique, and moves it", () => {
    const { github, call, set } = setUp();
    const runnerGroupId = github.addRunnerGroup({ name: "big" });
    expect(call("GET", "_apis/runtime/runnergroups/?groupName=default").json.value).toMatchObject([
      { id: 1 },
    ]);
    expect(call("POST", SETS, { name: "linux" }).status).toBe(409);
    expect(call("POST", SETS, { name: 7 }).json.message).toContain("name");
    call("PATCH", set, { runnerGroupId });
    expect(
      [1, runnerGroupId].map((id) => call("GET", `${SETS}?runnerGroupId=${id}&name=linux`).json.count),
    ).toEqual([0, 1]);
  });

  it.each([
    [{}, ["a", "b"]],
    [{ keepsFirstLabelOnly: true }, ["a"]],
    [{ patchIgnoresLabels: true }, ["Linux", "x64"]],
  ])("with %j has the labels %j after a change", (quirks, labels) => {
    const { github, call, set } = setUp(quirks);
    call("PATCH", set, { labels: [{ name: "a" }, { name: "b" }] });
    expect(github.scaleSets.list()).toMatchObject([{ labels }]);
  });

  it("shows a busy runner over REST, and removes neither it nor its set", async () => {
    const { call, rest, set, launch, register, queue, listen } = setUp();
    const runner = launch("a");
    queue();
    await listen(5 * SECOND);
    expect(register("a")).toMatchObject(failure(409, "AgentExistsException"));
    expect(call("GET", `${AGENTS}?agentName=a`).json.value).toEqual([runner]);
    expect(rest("GET", `/orgs/acme/actions/runners/${runner.id}`).json).toMatchObject({
      busy: true,
      labels: [],
    });
    const agent = `${AGENTS}/${runner.id}`;
    for (const path of [agent, set])
      expect(call("DELETE", path)).toMatchObject(failure(400, "JobStillRunning"));
    await listen(MINUTE);
    expect(call("GET", agent)).toMatchObject(failure(404, "AgentNotFoundException"));
    expect([call("DELETE", agent).status, call("DELETE", set).status]).toEqual([204, 204]);
  });

  it("gives a deleted set's waiting jobs to the next, and deletes one unconnected for a week", async () => {
    const { github, queue, listen, poll, statistics } = setUp();
    queue();
    await listen(5 * SECOND);
    const held = poll();
    github.scaleSets.delete("linux");
    expect(held).toMatchObject(failure(404, "RunnerScaleSetNotFoundException"));
    const release = github.scaleSets.holdSession(github.scaleSets.plant({ name: "linux" }), { capacity: 1 });
    await pass(2 * SECOND);
    expect(statistics().totalAssignedJobs).toBe(1);
    release();
    await pass(7 * DAY);
    expect(github.scaleSets.list()).toEqual([]);
  });

  it.each([
    [0, 200],
    [40 * MINUTE, 429],
  ])("limits registrations by its own rule, with a ban of %i ms", async (registrationBan, later) => {
    const { github, register } = setUp({ registrationBan });
    github.impose("rate-limited");
    for (let index = 0; index < 1500; index++) register(`r${index}`);
    expect(register("over")).toMatchObject(failure(429, "ConfigureTooManyRunnersException"));
    expect([github.registrations.length, github.counters.registrations]).toEqual([1500, 1501]);
    await pass(5 * MINUTE);
    expect(register("later").status).toBe(later);
  });
});

describe("a held poll", () => {
  beforeEach(() => vi.useRealTimers());

  it.each([
    ["is answered", 2 * MINUTE, 202, "us"],
    ["times out", 10 * SECOND, "TimeoutError", undefined],
    ["dies", 2 * MINUTE, undefined, undefined],
  ])("keeps its session alive in virtual time until its caller %s", async (what, timeout, outcome, owner) => {
    const timeline = new Scheduler({ start: 0 });
    const { github, pollRequest } = setUp({}, { timeline });
    const request = { ...pollRequest(), timeout };
    const caller = { dead: false, connections: new Set() };
    let seen: unknown;
    new Calls(timeline, () => 0.5)
      .make(caller, { service: "github", request }, () => github.handle(request))
      .then(
        ({ status }) => status,
        ({ name }) => name,
      )
      .then((result) => {
        seen = result;
      });
    await timeline.runFor(5 * SECOND);
    if (what === "dies") for (const close of caller.connections) close();
    caller.dead = what === "dies";
    await timeline.runFor(2 * MINUTE);
    expect([seen, github.scaleSets.list()[0].session?.owner, caller.connections.size]).toEqual([
      outcome,
      owner,
      0,
    ]);
  });

  it("is answered over a socket when a job comes", async ({ onTestFinished }) => {
    const timeline = new RealTime();
    const server = await serve((request) => github.handle(request));
    onTestFinished(() => server.close().finally(() => timeline.stop()));
    const { github, pollRequest, queue } = setUp({}, { timeline, url: `${server.origin}/acme` });
    const { url, headers } = pollRequest();
    queue();
    const message = await (await fetch(url, { headers })).json();
    expect(kinds(JSON.parse(message.body))).toEqual(["JobAssigned"]);
  });
});
