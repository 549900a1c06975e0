import { describe, expect, it } from "vitest";
import { renderDiagnosis } from "../../../lib/cli/doctor/command.ts";
import { diagnose } from "../../../lib/cli/doctor/doctor.ts";
import { CHECKS } from "../../../lib/diagnostics/doctor/finding.ts";
import { sandboxCredentials } from "../../../lib/sandbox/credentials.ts";
import { checksWith, complaints, Patient } from "../../support/doctor.ts";
import { operate } from "../../support/operator.ts";
import { CREATE_POD, lineOf, refusal } from "../../support/story.ts";

const ON_WEBHOOKS = ["events", "webhook", "deliveries"];
const AFTER_SIGN_IN = ["permissions", ...ON_WEBHOOKS, "runner-group", "public-repositories", "scale-set"];
const AFTER_CLUSTER = ["rbac", "pod", "disruption-budget"];
const FALLBACK = { fallback: { template: { spec: { nodeSelector: { capacity: "on-demand" } } } } };

const answering = (pattern, change) => (story) => {
  story.respond = (request, answer) => (pattern.test(lineOf(request)) ? change(answer) : answer());
};
const leaving = (remaining) =>
  answering(/per_page=1$/, (answer) => {
    const response = answer();
    return { ...response, headers: { ...response.headers, "x-ratelimit-remaining": String(remaining) } };
  });
const deliver = async (story) => {
  story.queue({ labels: ["elsewhere"] });
  await story.runFor("5s");
};

/** `skips` are the checks that depend on the one that fails. `only` names the one source that it concerns. */
const MISTAKES = [
  {
    mistake: "no credential is stored",
    plant: (story) => delete story.secrets.app,
    check: "credentials",
    says: /has not been set/,
    fix: /rollcall setup/,
    skips: [...AFTER_SIGN_IN, "rate-limit"],
  },
  {
    mistake: "the App's key is revoked",
    plant: (story) => story.github.rotateKey(sandboxCredentials(1).github.app.publicKey),
    check: "credentials",
    says: /401/,
    fix: /rollcall setup/,
    skips: [...AFTER_SIGN_IN, "rate-limit"],
  },
  {
    mistake: "the App may not re-run jobs",
    pool: { rerunInterrupted: true },
    plant: (story) => story.github.withhold("actions-write"),
    check: "permissions",
    says: /lacks Actions \(write\)/,
    fix: /settings\/installations/,
    skips: ["scale-set"],
  },
  {
    mistake: "the App has no events",
    only: "webhook",
    plant: (story) => story.github.app.grant.events.pop(),
    check: "events",
    says: /not subscribed to workflow_job/,
    fix: /Subscribe/,
  },
  {
    mistake: "the webhook points elsewhere",
    only: "webhook",
    plant: (story) =>
      Object.assign(story.github.app.hook, { url: "https://me:hunter2@old.invalid/hook?key=hunter2" }),
    check: "webhook",
    says: /points at https:\/\/old.invalid\/hook, and/,
    fix: /^rollcall setup --take-webhook$/,
    skips: ["deliveries"],
  },
  {
    mistake: "the webhook secrets differ",
    only: "webhook",
    plant: (story) => {
      story.github.rotateWebhookSecret("another");
      return deliver(story);
    },
    check: "deliveries",
    says: /401.*different webhook secrets/,
    fix: /rollcall setup/,
  },
  {
    mistake: "a delivery was lost earlier",
    only: "webhook",
    plant: async (story) => {
      const lift = story.github.impose("lose-webhooks");
      await deliver(story);
      lift();
      await deliver(story);
    },
    check: "deliveries",
    result: "warning",
    says: /1 of the last 2 failed/,
    fix: /webhook function's log/,
  },
  {
    mistake: "the rate limit runs low",
    plant: leaving(1000),
    check: "rate-limit",
    result: "warning",
    says: /^1000 of 5000/,
    fix: /nothing else uses/,
  },
  {
    mistake: "GitHub asks for a pause",
    plant: (story) => story.github.impose("rate-limited"),
    check: "rate-limit",
    says: /rate limit is used up/,
    fix: /nothing else uses/,
    skips: [...AFTER_SIGN_IN, "credentials"],
  },
  {
    mistake: "the runner group does not exist",
    pool: { runnerGroup: "builders" },
    check: "runner-group",
    says: /no runner group named builders/,
    fix: /settings\/actions\/runner-groups/,
    skips: ["public-repositories", "scale-set"],
  },
  {
    mistake: "the runner group admits public repositories",
    plant: (story) => story.github.allowPublicRepositories(),
    check: "public-repositories",
    says: /admits public repositories/,
    fix: /^Clear "Allow public repositories"/,
    skips: ["scale-set"],
  },
  {
    mistake: "only the pool allows public repositories",
    pool: { allowPublicRepositories: true },
    check: "public-repositories",
    result: "warning",
    says: /keeps out public/,
    fix: /^Tick/,
  },
  {
    mistake: "the API server does not answer",
    plant: (story) => story.cluster.outage(),
    check: "cluster",
    says: /API server is unavailable/,
    fix: /port 443/,
    skips: [...AFTER_CLUSTER, "authentication"],
  },
  {
    mistake: "the cluster has no access entries",
    plant: (story) =>
      Object.assign(story.cluster.access, { authenticationMode: "CONFIG_MAP", hasEntry: false }),
    check: "authentication",
    says: /CONFIG_MAP/,
    fix: /aws eks update-cluster-config --name \S+ --access-config authenticationMode=API_AND_CONFIG_MAP$/,
    skips: AFTER_CLUSTER,
  },
  {
    mistake: "the access entry is gone",
    plant: (story) => Object.assign(story.cluster.access, { hasEntry: false }),
    check: "authentication",
    says: /rejects Rollcall's token/,
    fix: /aws eks list-access-entries/,
    skips: AFTER_CLUSTER,
  },
  ...[
    ["watch", "nodes"],
    ["create", "secrets"],
    ["list", "events"],
    ["create", "pods", ["pod", "disruption-budget"]],
  ].map(([verb, resource, skips]) => ({
    mistake: `Rollcall may not ${verb} ${resource}`,
    plant: (story) => story.cluster.access.revoke({ verb, resource }),
    check: "rbac",
    result: resource === "events" ? "warning" : "failed",
    says: new RegExp(`^Rollcall may not ${verb} ${resource}\\.$`),
    fix: /^rollcall manifests --cluster \S+ \| kubectl apply -f -$/,
    skips,
  })),
  {
    mistake: "the hooks may not run steps",
    pool: { containerMode: "kubernetes-novolume" },
    plant: (story) =>
      story.cluster.access.revoke({ verb: "create", resource: "pods/exec", fromRunners: true }),
    check: "rbac",
    says: /^The service account \S+ may not create pods\/exec/,
    fix: /^rollcall manifests/,
  },
  {
    mistake: "the pod violates PodSecurity",
    plant: (story) => story.breakPods("refused"),
    check: "pod",
    says: /refuses its pod: .*violates PodSecurity/,
    fix: /pools.linux.template/,
    skips: ["faults"],
  },
  {
    mistake: "only the fallback's pod is refused",
    pool: FALLBACK,
    plant: (story) =>
      story.cluster.breakPods(({ spec }) => spec.nodeSelector?.capacity === "on-demand", "refused"),
    check: "pod",
    says: /refuses its fallback pod/,
    fix: /pools.linux.fallback/,
    skips: ["faults"],
  },
  {
    mistake: "the quota is full",
    plant: (story) => story.breakPods("quota"),
    check: "pod",
    result: "warning",
    says: /quota is full/,
    fix: /kubectl describe resourcequota/,
  },
  {
    mistake: "the disruption budget was never applied",
    plant: (story) => story.cluster.budgets.remove({ name: "rollcall-busy", namespace: "rollcall-runners" }),
    check: "disruption-budget",
    result: "warning",
    says: /rollcall-busy is missing/,
    fix: /^rollcall manifests/,
  },
  {
    mistake: "the role is from before the disruption budget",
    plant: (story) => story.cluster.access.revoke({ verb: "list", resource: "poddisruptionbudgets" }),
    check: "disruption-budget",
    result: "warning",
    says: /may not list poddisruptionbudgets/,
    fix: /^rollcall manifests/,
  },
  {
    mistake: "another pool has all its labels",
    others: { large: { labels: ["linux", "big"] } },
    check: "labels",
    result: "warning",
    says: /Runners of large can take its jobs/,
    fix: /pools.linux a label of its own/,
  },
  {
    mistake: "the schedule is disabled",
    plant: (story) => Object.assign(story.rules["minute-rule"], { State: "DISABLED" }),
    check: "event-rules",
    says: /disabled, so no audit runs/,
    fix: /^aws events enable-rule --name minute-rule --region eu-west-1$/,
    skips: ["reconciler", "scale-set"],
  },
  {
    mistake: "the account has a new one's Lambda quota",
    plant: (story) => Object.assign(story, { concurrency: 10 }),
    check: "concurrency",
    result: "warning",
    says: /up to 10 invocations/,
    fix: /Service Quotas.*eu-west-1/,
  },
  {
    mistake: "the caller may not read that quota",
    plant: (story) => Object.assign(story, { concurrency: undefined }),
    check: "concurrency",
    result: "warning",
    says: /cannot be checked/,
    fix: /viewer policy/,
  },
  {
    mistake: "nothing subscribes to the alarms",
    plant: (story) => Object.assign(story.topic, { SubscriptionsConfirmed: 0 }),
    check: "alarms",
    result: "warning",
    says: /reach nobody/,
    fix: /aws.alarms.email.*:alarms/,
  },
  {
    mistake: "the address for alarms is not confirmed",
    plant: (story) => Object.assign(story.topic, { SubscriptionsConfirmed: 0, SubscriptionsPending: 1 }),
    check: "alarms",
    result: "warning",
    says: /no subscription is confirmed/,
    fix: /link in the email/,
  },
  {
    mistake: "a rule is gone",
    plant: (story) => delete story.rules["spot-rule"],
    check: "event-rules",
    says: /spot-rule is gone/,
    fix: /cdk drift/,
  },
  {
    mistake: "a rule has no target",
    plant: (story) => story.rules["spot-rule"].Targets.pop(),
    check: "event-rules",
    says: /has no target/,
    fix: /cdk drift/,
  },
  {
    mistake: "wakes do not reach the reconciler",
    plant: (story) => {
      story.host.queue.send = () => {};
      return story.runFor("4m");
    },
    check: "reconciler",
    says: /last reconciled 4/,
    fix: /reconciler/,
  },
  {
    mistake: "its runners crash",
    pool: { minRunners: 1, failureLimit: 1 },
    early: (story) => story.breakPods("crash"),
    plant: (story) => story.until(() => story.holds().includes("paused")),
    check: "faults",
    says: /paused by/,
    fix: /rollcall reset linux$/,
  },
  {
    mistake: "no listener runs",
    only: "scale-set",
    early: (story) => Object.assign(story.host, { listening: false }),
    check: "scale-set",
    says: /never been polled/,
    fix: /listener function's log/,
  },
  {
    mistake: "the runners' version is no longer supported",
    pool: { minRunners: 1 },
    early: (story) =>
      Object.assign(story.github.versions, { current: "2.300.0", deprecations: { "2.300.0": 1e12 } }),
    plant: (story) => story.runFor("3m"),
    check: "runner-version",
    says: /version 2.300.0 ended/,
    fix: /Update the runner/,
  },
];

it("has a planted mistake for every check", () => {
  expect(new Set([...MISTAKES.map(({ check }) => check), "smoke"])).toEqual(new Set(CHECKS));
});

describe.each(["webhook", "scale-set"])("doctor, with the source %s", (source) => {
  const absent = source === "webhook" ? ["scale-set"] : ON_WEBHOOKS;
  const present = (checks) => checks.filter((check) => !absent.includes(check)).sort();
  const all = present(CHECKS.filter((check) => check !== "smoke"));

  it("passes a deployment that is a moment old, and changes nothing", async () => {
    const story = new Patient({ linux: { source, ...FALLBACK } });
    const diagnosis = await story.diagnose();
    expect(diagnosis.findings.filter(({ result }) => result !== "ok")).toEqual([]);
    expect(checksWith(diagnosis, "ok")).toEqual(all);
    expect(diagnosis.healthy).toBe(true);

    const writes = () => [story.github.counters.writes, story.cluster.counters.writes];
    const before = writes();
    await story.diagnose();
    expect(writes()).toEqual(before);
    expect(story.sent(CREATE_POD).map(({ line }) => /dryRun=All/.test(line))).toEqual([
      true,
      true,
      true,
      true,
    ]);
    expect(story.rows().state.overrides).toBeUndefined();
  });

  it.each(MISTAKES.filter(({ only = source }) => only === source))(
    "names the one thing wrong when $mistake",
    async ({ pool, others, early, plant, check, result = "failed", says, fix, skips = [] }) => {
      const story = new Patient({
        linux: { source, ...pool },
        ...(others && { large: { source, ...others.large } }),
      });
      early?.(story);
      await story.runFor("61s");
      await plant?.(story);
      const diagnosis = await story.diagnose();
      expect(complaints(diagnosis)).toMatchObject([
        { check, result, message: expect.stringMatching(says), fix: expect.stringMatching(fix) },
      ]);
      expect(checksWith(diagnosis, "skipped")).toEqual(present(skips));
      expect(diagnosis.healthy).toBe(result === "warning");
    },
  );

  it("starts one runner in each pool for a smoke test, and then lets it go", async () => {
    const story = new Patient({ linux: { source }, warm: { source, minRunners: 1 } });
    await story.warm("warm");
    const diagnosis = await story.diagnose({ smoke: true });
    const started = story.launched.slice(1).map(({ name }) => name);
    const passed = diagnosis.findings.filter(({ check, result }) => check === "smoke" && result === "ok");
    expect(passed.map(({ message }) => message.split(" ")[0]).sort()).toEqual(started.sort());
    expect(started).toHaveLength(2);
    await story.runFor("4m");
    expect([story.idle().length, story.idle("warm").length]).toEqual([0, 1]);
  });
});

describe("a smoke test", () => {
  it.each([
    {
      why: "at its maximum",
      pool: { minRunners: 1, maxRunners: 1 },
      result: "warning",
      says: /maximum of 1/,
    },
    { why: "faulty", breakage: "crash", result: "failed", says: /exited with an error/ },
    { why: "without a node", breakage: "unschedulable", result: "failed", says: /no node can take the pod/ },
    { why: "refused anyway", breakage: "refused", result: "skipped", says: /needs the pod check/ },
  ])(
    "says why a pool $why has no runner, and clears its order",
    async ({ pool = {}, breakage, result, says }) => {
      const story = new Patient({ linux: pool });
      await story.runFor("2m");
      if (breakage) story.breakPods(breakage);
      const { findings } = await story.diagnose({ smoke: true, wait: 150_000 });
      expect(findings.at(-1)).toMatchObject({ check: "smoke", result, message: expect.stringMatching(says) });
      expect(story.rows().state.overrides?.smoke).toBeUndefined();
    },
  );

  it("takes the last test's runner for the spare, when it is still there", async () => {
    const story = new Patient();
    await story.diagnose({ smoke: true });
    const { findings } = await story.diagnose({ smoke: true });
    expect(findings.at(-1)).toMatchObject({ result: "ok", message: expect.stringMatching(/spare already/) });
    expect(story.launched).toHaveLength(1);
  });
});

describe("doctor", () => {
  it("keeps the other results when one cluster is dead and one scope fails", async () => {
    const far = { cluster: "far", github: { url: "https://github.com/other" } };
    const story = new Patient({ linux: {}, far });
    await story.runFor("61s");
    story.clusterNamed("far").outage();
    answering(/\/orgs\/other\//, () => refusal(503, "down"))(story);
    const diagnosis = await story.diagnose();
    expect(complaints(diagnosis).map(({ check, subject }) => `${check} ${subject}`)).toEqual([
      "credentials https://github.com/other",
      "cluster far",
    ]);
    const ofLinux = diagnosis.findings.filter(({ subject }) => subject === "linux");
    expect(ofLinux.map(({ result }) => result)).toEqual(Array(7).fill("ok"));
  });

  it("counts an invocation that dies as that one subject's failure", async () => {
    const story = new Patient({ linux: {}, far: { cluster: "far" } });
    const invoke = story.host.invokeAudit.bind(story.host);
    story.host.invokeAudit = async (event) =>
      event.input?.cluster === "far" ? { kind: "timed-out" } : invoke(event);
    const diagnosis = await story.diagnose();
    expect(complaints(diagnosis)).toMatchObject([
      { check: "cluster", subject: "far", message: expect.stringMatching(/did not finish.*timed-out/) },
    ]);
    expect(diagnosis.findings).toContainEqual(
      expect.objectContaining({ check: "pod", subject: "linux", result: "ok" }),
    );
  });

  it("checks 200 pools over many invocations, and sums them up on one screen", async () => {
    const story = new Patient(
      Object.fromEntries(Array.from({ length: 200 }, (_, index) => [`pool-${index}`, {}])),
    );
    const steps = [];
    const diagnosis = await story.diagnose({ progress: (text) => steps.push(text) });
    expect(checksWith(diagnosis, "ok")).toHaveLength(CHECKS.length - 2);
    expect(diagnosis.findings.filter(({ result }) => result !== "ok")).toEqual([]);
    expect(story.sent(CREATE_POD)).toHaveLength(200);
    expect(steps.filter((text) => text.includes("the pods of"))).toHaveLength(20);
    expect(renderDiagnosis(diagnosis).length).toBeLessThan(24);
  });

  it.each(["newest-first", "oldest-first"])(
    "judges by the last delivery when GitHub lists %s",
    async (deliveryOrder) => {
      const story = new Patient({ linux: {} }, { quirks: { deliveryOrder } });
      story.queue({ count: 101, labels: ["elsewhere"] });
      await story.runFor("61s");
      story.github.rotateWebhookSecret("another");
      await deliver(story);
      expect(complaints(await story.diagnose())).toMatchObject([{ check: "deliveries", result: "failed" }]);
    },
  );

  it("passes a repository, and an enterprise with a token, and says what it cannot see", async () => {
    const urls = ["https://github.com/acme/app", "https://github.com/enterprises/big"];
    const story = new Patient(
      Object.fromEntries(urls.map((url, index) => [`pool-${index}`, { github: { url } }])),
    );
    const diagnosis = await operate(story, diagnose);
    expect(complaints(diagnosis)).toEqual([]);
    expect(checksWith(diagnosis, "skipped")).toEqual(["deliveries", "event-rules", "events", "webhook"]);
    expect(renderDiagnosis(diagnosis).join("\n")).toMatch(
      /skipped +event-rules +dev: rollcall dev has no EventBridge/,
    );
  });

  it.each([
    ["checkScope", { scope: "https://github.com/unconfigured" }, /No pool/],
    ["checkCluster", { cluster: "unconfigured" }, /No pool/],
    ["checkNamespace", { cluster: 7 }, /malformed/],
    ["checkPods", { cluster: "ci", pools: Array(11).fill("linux") }, /malformed/],
  ])("refuses %s for what is not in the configuration", async (name, input, says) => {
    await expect(operate(new Patient(), (target) => target.inspect(name, input))).rejects.toThrow(says);
  });

  it("puts a failure and its fix last, with nothing that a terminal would obey", () => {
    const findings = [
      { check: "pod", subject: "linux", result: "failed", message: "Refused\u001b[2J", fix: "Mend it." },
      { check: "labels", subject: "linux", result: "ok", message: "Fine." },
    ];
    const lines = renderDiagnosis({ healthy: false, findings });
    expect(lines).toEqual([
      "ok       labels  linux: Fine.",
      expect.stringMatching(/^failed {3}pod {5}linux: Refused/),
      "         Fix: Mend it.",
      "",
      "1 ok, 0 warnings, 1 failed, 0 skipped.",
    ]);
    expect(lines.join("")).not.toContain("\u001b");
  });
});
