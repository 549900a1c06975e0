import { generateKeyPairSync, sign } from "node:crypto";
import { verify } from "@octokit/webhooks-methods";
import { afterEach, beforeEach, describe, expect, it, vi } from "vitest";
import { DAY, HOUR, MINUTE, SECOND } from "../../lib/core/util/time.ts";
import { SandboxGitHub } from "../../lib/sandbox/github/github.ts";

const newKeys = () =>
  generateKeyPairSync("rsa", {
    modulusLength: 2048,
    publicKeyEncoding: { type: "spki", format: "pem" },
    privateKeyEncoding: { type: "pkcs8", format: "pem" },
  });
const keys = newKeys();
const RUNNERS = "/orgs/acme/actions/runners";
const MINT = "/app/installations/4242/access_tokens";
const DELIVERIES = "/app/hook/deliveries";
const pass = (time) => vi.advanceTimersByTimeAsync(time);

function jwt(claims = {}, key = keys.privateKey) {
  const now = Math.floor(Date.now() / SECOND);
  const text = [{ alg: "RS256" }, { iss: 7, iat: now - 60, exp: now + 540, ...claims }]
    .map((part) => Buffer.from(JSON.stringify(part)).toString("base64url"))
    .join(".");
  return `${text}.${sign("sha256", Buffer.from(text), key).toString("base64url")}`;
}

function setUp({ answer = async () => 202, ...options } = {}) {
  const deliveries = [];
  let draws = 0;
  const github = new SandboxGitHub({
    timeline: {
      now: () => Date.now(),
      after(delay, step) {
        const timer = setTimeout(step, delay);
        return () => clearTimeout(timer);
      },
    },
    random: () => (++draws * 0.618034) % 1,
    url: "https://github.com/acme",
    app: { id: 7, publicKey: keys.publicKey },
    webhookSecret: "secret",
    deliver(delivery) {
      deliveries.push(delivery);
      return answer();
    },
    connect: 5 * SECOND,
    pickup: 2 * SECOND,
    ...options,
  });
  function send(credential, method, path, body?, headers = {}) {
    const response = github.handle({
      method,
      url: path.startsWith("/") ? github.apiUrl + path : path,
      headers: { authorization: `Bearer ${credential}`, ...headers },
      body: JSON.stringify(body),
      timeout: SECOND,
    });
    const json = response.headers["content-type"]?.includes("json") ? JSON.parse(response.body) : undefined;
    return { ...response, json, next: /<([^>]+)>; rel="next"/.exec(response.headers.link ?? "")?.[1] };
  }
  const asApp = (method, path) => send(jwt(), method, path);
  const { token } = asApp("POST", MINT).json;
  const call = (method, path, body?, headers?) => send(token, method, path, body, headers);
  const register = (name, fields = {}) =>
    call("POST", `${RUNNERS}/generate-jitconfig`, { name, runner_group_id: 1, labels: ["Linux"], ...fields });
  function run(jitConfig, defect?) {
    const exits = [];
    return { exits, process: github.startRunner({ jitConfig, defect, onExit: (exit) => exits.push(exit) }) };
  }
  function launch(name, { defect = undefined, ...fields } = {}) {
    const { runner, encoded_jit_config: jitConfig } = register(name, fields).json;
    return { ...run(jitConfig, defect), jitConfig, path: `${RUNNERS}/${runner.id}` };
  }
  const queue = (script = {}) => github.queueJobs({ count: 1, labels: ["linux"], runs: MINUTE, ...script });
  const actions = () => deliveries.map(({ body }) => JSON.parse(body).action);
  return { github, deliveries, send, asApp, call, register, run, launch, queue, actions };
}

async function working(script = {}, options = {}) {
  const sandbox = setUp(options);
  const runner = sandbox.launch("a");
  const [job] = sandbox.queue(script);
  await pass(7 * SECOND);
  return { ...sandbox, ...runner, job };
}

beforeEach(() => vi.useFakeTimers({ now: Date.UTC(2026, 0, 1) }));
afterEach(() => vi.useRealTimers());

describe("credentials", () => {
  it("refuses a token after its hour, and on the App's own endpoints", async () => {
    const { call } = setUp();
    expect(call("GET", DELIVERIES).status).toBe(401);
    await pass(HOUR - 1);
    expect(call("GET", RUNNERS).status).toBe(200);
    await pass(1);
    expect(call("GET", RUNNERS).status).toBe(401);
  });

  it("refuses a JWT with the wrong times or issuer", () => {
    const { send } = setUp();
    const now = Date.now() / SECOND;
    for (const claims of [{ iat: now + 1 }, { exp: now }, { exp: now + 601 }, { iss: 8 }]) {
      expect(send(jwt(claims), "POST", MINT).status).toBe(401);
    }
  });

  it("takes only the new key after a rotation", () => {
    const { github, send } = setUp();
    const fresh = newKeys();
    github.rotateKey(fresh.publicKey);
    expect(send(jwt(), "POST", MINT).status).toBe(401);
    expect(send(jwt({}, fresh.privateKey), "POST", MINT).status).toBe(201);
  });

  it("serves other hosts under /api/v3", () => {
    const { call } = setUp({ url: "http://127.0.0.1:8080/acme" });
    expect(call("GET", `http://127.0.0.1:8080/api/v3${RUNNERS}`).status).toBe(200);
    expect(call("GET", `http://127.0.0.1:8080${RUNNERS}`).status).toBe(404);
  });
});

describe("registrations", () => {
  it("refuses a taken name, a long name, no labels and an unknown group", () => {
    const { register } = setUp();
    expect(register("a").json.runner).toMatchObject({ status: "offline", labels: [{ name: "Linux" }] });
    expect(register("a").status).toBe(409);
    expect(register("a".repeat(65)).status).toBe(422);
    expect(register("b", { labels: [] }).status).toBe(422);
    expect(register("b", { runner_group_id: 9 }).status).toBe(404);
  });

  it("pages runners, finds one by name, and counts writes to foreign ones", () => {
    const { github, call } = setUp();
    github.addForeignRunners({ count: 130, busy: 1, labels: ["linux"] });
    const first = call("GET", `${RUNNERS}?per_page=500`);
    expect(first.json.runners).toHaveLength(100);
    expect(call("GET", first.next).json.runners).toHaveLength(30);
    expect(call("GET", `${RUNNERS}?name=foreign-120`).json.total_count).toBe(1);
    expect(
      [0, 1, 1].map((index) => call("DELETE", `${RUNNERS}/${first.json.runners[index].id}`).status),
    ).toEqual([422, 204, 404]);
    expect(github.counters).toMatchObject({ writes: 3, foreignWrites: 2 });
  });
});

describe("a runner", () => {
  it("takes a job, refuses removal, is deregistered and exits 0", async () => {
    const { github, call, path, job, exits, actions } = await working();
    const changes = [];
    github.onChange(({ kind }) => changes.push(kind));
    expect(job).toMatchObject({ status: "in_progress", runnerName: "a", startedAt: Date.now() });
    expect(call("DELETE", path).status).toBe(422);
    await pass(MINUTE + SECOND);
    expect(job.conclusion).toBe("success");
    expect(exits).toEqual([{ code: 0 }]);
    expect(changes).toEqual(["job-ended", "removed"]);
    expect(actions()).toEqual(["queued", "in_progress", "completed"]);
  });

  it("exits 0 on a spent or meaningless configuration", async () => {
    const { launch, run } = setUp();
    const first = launch("a");
    const others = [run(first.jitConfig), run("nonsense")];
    await pass(5 * SECOND);
    expect(others.map(({ exits }) => exits)).toEqual([[{ code: 0 }], [{ code: 0 }]]);
    expect(first.process.state).toBe("idle");
  });

  it("is not given a job that is cancelled, unroutable, mislabelled or barred from its group", async () => {
    const { github, launch, queue } = setUp();
    const group = github.addRunnerGroup({ name: "private", allowsPublicRepositories: false });
    const { process } = launch("a", { runner_group_id: group });
    await pass(MINUTE);
    for (const script of [
      { cancelAfter: 1 },
      { unroutable: true },
      { labels: ["linux", "gpu"] },
      { public: true },
    ]) {
      queue(script);
    }
    await pass(DAY);
    expect(process.state).toBe("idle");
    expect(github.jobs.map((job) => job.conclusion)).toEqual(Array(4).fill("cancelled"));
  });

  it("takes jobs in no set order", async () => {
    const { launch, queue } = setUp();
    const jobs = queue({ count: 10 });
    for (const index of jobs.keys()) launch(`r${index}`);
    await pass(7 * SECOND);
    const names = jobs.map((job) => job.runnerName);
    expect(new Set(names).size).toBe(10);
    expect(names).not.toEqual(names.toSorted());
  });

  it("exits 0 some time after it is removed while idle, but never once forgotten", async () => {
    const { github, call, launch, queue } = setUp();
    const [removed, forgotten, deaf] = ["removed", "forgotten", "deaf"].map((name) => launch(name));
    await pass(MINUTE);
    call("DELETE", removed.path);
    github.dropRegistration("forgotten");
    github.deafen("deaf");
    const [job] = queue();
    await pass(5 * SECOND - 1);
    expect(removed.exits).toEqual([]);
    await pass(10 * MINUTE);
    expect([removed.exits, forgotten.exits]).toEqual([[{ code: 0 }], []]);
    expect(call("GET", deaf.path).json).toMatchObject({ status: "online", busy: false });
    expect(job.status).toBe("queued");
  });

  it("stays registered when signalled idle or outdated", async () => {
    const { github, launch } = setUp();
    const idle = launch("idle");
    const outdated = launch("outdated", { defect: "outdated" });
    launch("hung", { defect: "hang" });
    await pass(10 * SECOND);
    idle.process.signal();
    await pass(1);
    expect([idle.exits, outdated.exits]).toEqual([[{ code: 143 }], [{ code: 7 }]]);
    expect(github.registrations).toMatchObject([false, false, true].map((held) => ({ online: false, held })));
  });

  it.each(["failure", "cancelled"])("ends its job as %s when signalled", async (signalledJob) => {
    const { process, job } = await working({}, { quirks: { signalledJob } });
    process.signal();
    expect(job.conclusion).toBe(signalledJob);
  });

  it("reads busy for over ten minutes after running out of memory", async () => {
    const { call, path, job, exits } = await working({ ends: "oom" });
    await pass(MINUTE);
    expect(exits).toEqual([{ code: 137, outOfMemory: true }]);
    expect(call("GET", path).json.status).toBe("online");
    await pass(10 * MINUTE);
    expect(job.conclusion).toBe("failure");
    expect(call("GET", path).json).toMatchObject({ status: "offline", busy: true });
    await pass(5 * MINUTE);
    expect(call("GET", path).status).toBe(404);
  });

  it("can hang after its job", async () => {
    const { job, exits } = await working({ ends: "hang" });
    await pass(HOUR);
    expect([job.conclusion, exits]).toEqual(["success", []]);
  });
});

describe("conditions", () => {
  it("finishes jobs silently in an outage, and assigns none until the last imposition is lifted", async () => {
    const { github, call, launch, queue, job, actions } = await working();
    launch("b");
    await pass(10 * SECOND);
    const lifts = [github.impose("outage"), github.impose("outage")];
    const [second] = queue();
    lifts[0]();
    lifts[0]();
    await pass(5 * MINUTE);
    expect(call("GET", RUNNERS).status).toBeGreaterThanOrEqual(500);
    expect([job.status, second.status]).toEqual(["completed", "queued"]);
    expect(actions()).toEqual(["queued", "in_progress"]);
    lifts[1]();
    expect(second.status).toBe("in_progress");
  });

  it("lets a hidden busy runner be removed while its job runs on", async () => {
    const { github, call, path, job, exits } = await working();
    github.impose("hide-busy");
    expect(call("GET", path).json.busy).toBe(false);
    expect(call("DELETE", path).status).toBe(204);
    await pass(2 * MINUTE);
    expect([job.conclusion, exits]).toEqual(["success", [{ code: 0 }]]);
  });

  it("drops idle runners and spares busy ones", async () => {
    const { github, launch } = await working({ runs: HOUR });
    const idle = launch("b");
    github.impose("drop-idle-runners");
    await pass(4 * MINUTE);
    expect(idle.exits).toEqual([{ code: 0 }]);
    expect(github.registrations).toMatchObject([{ name: "a" }]);
  });

  it("drops, duplicates and shuffles webhooks", async () => {
    const { github, queue, deliveries } = setUp();
    async function idsUnder(condition) {
      const lift = github.impose(condition);
      queue({ count: 5 });
      await pass(MINUTE);
      lift();
      return deliveries.splice(0).map(({ headers }) => headers["x-github-delivery"]);
    }
    expect(await idsUnder("drop-webhooks")).toEqual([]);
    const doubled = await idsUnder("duplicate-webhooks");
    expect([doubled.length, new Set(doubled).size]).toEqual([10, 5]);
    const shuffled = await idsUnder("shuffle-webhooks");
    expect(shuffled).not.toEqual(shuffled.toSorted());
  });
});

describe("webhooks", () => {
  it("signs queued, waiting, queued for a job that needs approval", async () => {
    const { github, queue, deliveries, actions } = setUp();
    queue({ approveAfter: MINUTE });
    await pass(SECOND);
    github.rotateWebhookSecret("new");
    await pass(2 * MINUTE);
    expect(actions()).toEqual(["queued", "waiting", "queued"]);
    const signed = deliveries.map(({ body, headers }) =>
      verify("secret", body, headers["x-hub-signature-256"]),
    );
    expect(await Promise.all(signed)).toEqual([true, true, false]);
  });

  it("redelivers a lost delivery as it was, by its exact id only, for three days", async () => {
    const { github, asApp, queue, deliveries } = setUp();
    const lift = github.impose("lose-webhooks");
    queue({ cancelAfter: MINUTE });
    await pass(SECOND);
    lift();
    await pass(HOUR);
    const id = /"id":(\d+)/.exec(asApp("GET", `${DELIVERIES}?status=failure`).body)[1];
    expect(asApp("POST", `${DELIVERIES}/${Number(id)}/attempts`).status).toBe(404);
    expect(asApp("POST", `${DELIVERIES}/${id}/attempts`).status).toBe(202);
    await pass(1);
    const { guid, request } = asApp("GET", `${DELIVERIES}/${id}`).json;
    expect(request.payload.workflow_job).toMatchObject({ status: "queued", conclusion: null });
    expect(JSON.parse(deliveries[1].body)).toEqual(request.payload);
    expect(deliveries[1].headers["x-github-delivery"]).toBe(guid);
    await pass(3 * DAY);
    expect(asApp("GET", DELIVERIES).json).toEqual([]);
  });

  it.each([
    ["newest-first", [0, 502, 500, 202]],
    ["oldest-first", [202, 500, 502, 0]],
  ])("lists deliveries %s, and leaves timeouts out of the failures", async (deliveryOrder, codes) => {
    const answers = [
      async () => 202,
      async () => 500,
      () => Promise.reject(new Error()),
      () => new Promise(() => {}),
    ];
    const { asApp, queue } = setUp({ answer: () => answers.shift()(), quirks: { deliveryOrder } });
    queue({ count: 4 });
    await pass(MINUTE);
    const first = asApp("GET", `${DELIVERIES}?per_page=3`);
    expect([...first.json, ...asApp("GET", first.next).json].map((row) => row.status_code)).toEqual(codes);
    expect(asApp("GET", `${DELIVERIES}?status=failure`).json).toHaveLength(2);
  });
});

describe("workflow runs", () => {
  it("hides queued jobs in a run that is in progress", async () => {
    const { call } = await working({ count: 2, oneRun: true });
    const runs = (status) => call("GET", `/repos/acme/app/actions/runs?status=${status}`).json.workflow_runs;
    expect(runs("queued")).toEqual([]);
    const { jobs } = call("GET", runs("in_progress")[0].jobs_url).json;
    expect(jobs.map((job) => job.status).sort()).toEqual(["in_progress", "queued"]);
    expect(call("GET", jobs[0].url).json).toEqual(jobs[0]);
  });
});

describe("rate limits", () => {
  it("charges nothing for a 304", () => {
    const { github, call } = setUp();
    github.addRepositories(5000);
    const { headers } = call("GET", "/installation/repositories");
    const again = call("GET", "/installation/repositories", undefined, { "if-none-match": headers.etag });
    expect(again).toMatchObject({ status: 304, headers: { "x-ratelimit-remaining": "12499" } });
  });

  it("allows 180 registrations a minute, and notes who does not wait", async () => {
    const { github, register } = setUp({ quirks: { rateLimitStatus: 429 } });
    for (let index = 0; index < 180; index++) expect(register(`r${index}`).status).toBe(201);
    expect(register("late")).toMatchObject({ status: 429, headers: { "retry-after": "60" } });
    await pass(30 * SECOND);
    register("late");
    await pass(30 * SECOND);
    expect(register("late").status).toBe(201);
    expect(github.counters).toMatchObject({ rateLimitRefusals: 2, requestsWhileToldToWait: 1 });
  });

  it("allows 1,500 registrations in five minutes", () => {
    const { github, register } = setUp({ quirks: { pointsPerMinute: Infinity } });
    for (let index = 0; index < 1501; index++) register(`r${index}`);
    expect(github.registrations).toHaveLength(1500);
  });

  it.each([
    ["actions_runner_registration", 201],
    ["core", 403],
  ])("with the hour's requests spent, answers a registration on %s with %i", (registrationBucket, status) => {
    const { call, register } = setUp({ quirks: { pointsPerMinute: Infinity, registrationBucket } });
    for (let index = 0; index < 5000; index++) call("GET", RUNNERS);
    expect(call("GET", RUNNERS)).toMatchObject({ status: 403, headers: { "x-ratelimit-remaining": "0" } });
    expect(register("a").status).toBe(status);
  });
});

describe("re-runs", () => {
  const ACTIONS = "/repos/acme/app/actions";
  const notesOf = ({ call, job }) =>
    call("GET", `/repos/acme/app/check-runs/${job.id}/annotations`).json.map(({ message }) => message);
  const refused = (message) => ({ status: 403, json: { message } });

  /** A run in which one job passed and two failed. */
  async function ended() {
    const sandbox = setUp();
    const [passed] = sandbox.queue();
    const failed = sandbox.queue({ count: 2, ends: "failure", runId: passed.run.id });
    for (const name of ["a", "b", "c"]) sandbox.launch(name);
    await pass(2 * MINUTE);
    sandbox.deliveries.length = 0;
    return { ...sandbox, passed, failed, path: `${ACTIONS}/runs/${passed.run.id}` };
  }

  it("gives every job a new id, queues those that failed, and announces the others as completed", async () => {
    const { github, call, actions, path, failed } = await ended();
    const idsOf = (attempt) => call("GET", `${path}/attempts/${attempt}/jobs`).json.jobs.map(({ id }) => id);
    const jobIds = failed.map(({ id }) => id);
    expect(call("POST", `${path}/rerun-failed-jobs`).status).toBe(201);
    await pass(SECOND);
    expect(actions()).toEqual(["completed", "queued", "queued"]);
    expect(call("GET", path).json).toMatchObject({ run_attempt: 2, status: "queued", conclusion: null });
    expect(new Set([...idsOf(1), ...idsOf(2)]).size).toBe(6);
    expect(github.jobs.map(({ id }) => id)).toEqual(idsOf(2));
    expect(github.jobs.map(({ reruns }) => reruns)).toEqual([0, 1, 1]);
    expect(github.reruns).toMatchObject([{ by: "app", attempt: 1, jobIds }]);
    expect(call("GET", `${path}/attempts/3/jobs`).status).toBe(404);
  });

  it("refuses while the run is going, and for a job of an earlier attempt", async () => {
    const { github, call, launch, path, failed } = await ended();
    const [first, second] = failed.map(({ id }) => `${ACTIONS}/jobs/${id}/rerun`);
    expect(call("POST", first).status).toBe(201);
    expect(call("POST", second)).toMatchObject(
      refused("The workflow run containing this job is already running"),
    );
    expect(call("POST", `${path}/rerun-failed-jobs`)).toMatchObject(
      refused("This workflow is already running"),
    );
    launch("d");
    await pass(2 * MINUTE);
    expect(call("POST", second)).toMatchObject(refused("Only jobs from the current attempt can be re-run"));
    expect(failed).toMatchObject([1, 0].map((reruns) => ({ reruns, conclusion: "failure" })));
    expect(github.reruns).toHaveLength(1);
  });

  it("refuses a run in which nothing failed", async () => {
    const { call, job } = await working();
    await pass(MINUTE);
    expect(call("POST", `${ACTIONS}/runs/${job.run.id}/rerun-failed-jobs`)).toMatchObject(
      refused("This workflow run cannot be retried"),
    );
  });

  it("numbers and lists runs by workflow and branch, newest first", () => {
    const { call, queue } = setUp();
    const [first] = queue();
    for (const twist of [{ workflow: "Nightly build" }, { branch: "fix" }, {}]) queue(twist);
    const { workflow_id } = call("GET", `${ACTIONS}/runs/${first.run.id}`).json;
    const list = (path) => call("GET", `${ACTIONS}/workflows/${path}`).json.workflow_runs;
    expect(list(`${workflow_id}/runs?branch=main`)).toMatchObject([{ run_number: 3 }, { run_number: 1 }]);
    expect(list("nightly-build.yml/runs")).toMatchObject([{ name: "Nightly build", run_number: 1 }]);
  });

  it.each([
    [/exit code 1/, "failure", { ends: "failure" }, () => {}],
    [/lost communication/, "failure", { ends: "oom" }, () => {}],
    [/lost communication/, "failure", {}, ({ process }) => process.kill()],
    [/shutdown signal/, "failure", {}, ({ process }) => process.signal()],
    [/maximum execution time/, "cancelled", { timeout: 10 * SECOND }, () => {}],
    [/canceled by @/, "cancelled", {}, ({ github, job }) => github.cancelRun(job.run.id)],
    [/higher priority/, "cancelled", {}, ({ github, job }) => github.cancelRun(job.run.id, "superseded")],
  ])("annotates %s on a job that ends as %s", async (words, conclusion, script, act) => {
    const sandbox = await working(script);
    act(sandbox);
    await pass(15 * MINUTE);
    expect(sandbox.job.conclusion).toBe(conclusion);
    expect(notesOf(sandbox)[0]).toMatch(words);
  });

  it("cancels the running and queued siblings of a fail-fast job that fails", async () => {
    const { call, launch, queue } = setUp();
    const [lost, other] = [launch("a"), launch("b")];
    const jobs = queue({ count: 3, failFast: true });
    await pass(10 * SECOND);
    lost.process.signal();
    await pass(10 * SECOND);
    const cancelled = jobs.filter(({ conclusion }) => conclusion === "cancelled");
    expect(cancelled.map((job) => notesOf({ call, job })[0])).toEqual(
      Array(2).fill('The strategy configuration was canceled because "build" failed'),
    );
    expect(other.exits).toEqual([{ code: 0 }]);
    expect(call("GET", `${ACTIONS}/runs/${jobs[0].run.id}`).json.conclusion).toBe("failure");
  });

  it("refuses what the App has no permission for, until it is granted", async () => {
    const { github, call, path, passed } = await ended();
    for (const [permission, method, url, status] of [
      ["checks-read", "GET", `/repos/acme/app/check-runs/${passed.id}/annotations`, 200],
      ["actions-write", "POST", `${path}/rerun-failed-jobs`, 201],
    ]) {
      const grant = github.withhold(permission);
      expect(call(method, url)).toMatchObject(refused("Resource not accessible by integration"));
      grant();
      expect(call(method, url).status).toBe(status);
    }
  });
});
