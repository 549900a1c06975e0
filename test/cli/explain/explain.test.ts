import { describe, expect, it } from "vitest";
import { stringify } from "yaml";
import { explain } from "../../../lib/cli/explain/command.ts";
import { rollcall } from "../../support/command.ts";
import { podFixture, trace } from "../../support/traces.ts";

const verdicts = Object.entries(JSON.parse(podFixture("verdicts.json")));
const refusals = Object.entries(JSON.parse(podFixture("refusals.json")));
const judge = (object) => explain(JSON.stringify(object), "pod.json")[0];

function changed(name, change) {
  const pod = trace(name).at(-1);
  change(pod, pod.status.containerStatuses?.[0]?.state);
  return judge(pod);
}

describe("real traces", () => {
  it.each(verdicts)("%s ends as %s", (name, verdict) => {
    expect(judge(trace(name).at(-1)).verdict).toBe(verdict);
  });

  it.each(verdicts.filter(([name, verdict]) => verdict === "interrupted" || name.startsWith("late-")))(
    "%s never reads as a fault on the way",
    (name) => {
      expect(trace(name).map((pod) => judge(pod).verdict)).not.toContain("fault");
    },
  );

  it.each(refusals)("the refusal %s gets its verdict", (_name, { body, verdict }) => {
    expect(judge(body).verdict).toBe(verdict);
  });
});

describe("endings that the traces lack", () => {
  it("lets OOMKilled outrank exit code 0", () => {
    expect(changed("oom", (_, state) => Object.assign(state.terminated, { exitCode: 0 })).cause).toBe(
      "out-of-memory",
    );
  });

  it("does not excuse a crash by an eviction that came a minute later", () => {
    const verdict = changed("exit-1", (pod) =>
      pod.status.conditions.push({
        type: "DisruptionTarget",
        status: "True",
        reason: "EvictionByEvictionAPI",
        lastTransitionTime: "2027-01-02T07:05:36Z",
      }),
    );
    expect(verdict.verdict).toBe("fault");
  });

  it("does not excuse a crash by the pod's deletion long afterwards", () => {
    const deletion = { deletionTimestamp: "2027-01-02T07:10:00Z", deletionGracePeriodSeconds: 0 };
    expect(changed("exit-1", (pod) => Object.assign(pod.metadata, deletion)).verdict).toBe("fault");
  });

  it("takes a pod that was evicted before its container ever ran as interrupted", () => {
    const verdict = changed("volume-secret-missing", (pod) => {
      const at = "2027-01-02T08:00:00Z";
      Object.assign(pod.metadata, { deletionTimestamp: at, deletionGracePeriodSeconds: 0 });
      pod.status.conditions.push({
        type: "DisruptionTarget",
        status: "True",
        reason: "EvictionByEvictionAPI",
        lastTransitionTime: at,
      });
      pod.status.containerStatuses[0].state = {
        terminated: { exitCode: 137, reason: "ContainerStatusUnknown", finishedAt: null },
      };
    });
    expect(verdict).toMatchObject({ verdict: "interrupted", cause: "evicted" });
  });

  it("ignores a disruption that was called off", () => {
    const calledOff = { type: "DisruptionTarget", status: "False" };
    expect(changed("late-untouched", (pod) => pod.status.conditions.push(calledOff)).verdict).toBe("running");
  });

  it.each([
    ["Terminated", "Pod was terminated in response to imminent node shutdown."],
    ["NodeShutdown", "Pod was rejected as the node is shutting down."],
    ["NodeLost", "Node is unresponsive"],
    ["NodeAffinity", "Predicate NodeAffinity failed"],
    ["UnexpectedAdmissionError", "Allocate failed"],
    ["Evicted", "Pod was rejected: The node had condition: [DiskPressure]."],
  ])("takes the kubelet's reason %s as an interruption, whatever the exit code", (reason, message) => {
    expect(changed("exit-1", (pod) => Object.assign(pod.status, { reason, message })).verdict).toBe(
      "interrupted",
    );
  });

  it("blames the pod for an emptyDir over its limit", () => {
    const message = 'Usage of EmptyDir volume "work" exceeds the limit "1Gi".';
    expect(changed("own-storage-limit-exit-143", (pod) => Object.assign(pod.status, { message })).cause).toBe(
      "own-storage-limit",
    );
  });

  it.each([
    ["429 Too Many Requests - Server message: toomanyrequests", "waiting"],
    ["pull QPS exceeded", "waiting"],
    ["unexpected status 503 Service Unavailable", "waiting"],
    ['failed to resolve reference "acme/runner:429": not found', "fault"],
  ])("takes the pull error %s as %s", (message, verdict) => {
    expect(changed("image-pull-fails", (_, state) => Object.assign(state.waiting, { message })).verdict).toBe(
      verdict,
    );
  });

  it("names an outdated runner and its image", () => {
    const verdict = changed("exit-1", (_, state) => Object.assign(state.terminated, { exitCode: 7 }));
    expect(verdict.cause).toBe("outdated-version");
    expect(verdict.explanation).toContain("localhost/runner:1");
  });
});

describe("files as people save them", () => {
  const pod = trace("exit-1").at(-1);

  it.each([
    ["YAML", stringify(pod)],
    [
      "CRLF, comments and empty documents",
      `# saved\n---\n---\n${stringify(pod)}---\n`.replaceAll("\n", "\r\n"),
    ],
    ["a List in YAML", stringify({ kind: "List", items: [pod] })],
    ["a merge key", `x: &pod ${JSON.stringify(pod)}\n<<: *pod\n`],
    [
      "a label that looks like a number",
      JSON.stringify({ ...pod, metadata: { ...pod.metadata, labels: { code: "7" } } }),
    ],
    ["quoted numbers", JSON.stringify(pod).replace(/:(\d+)([,}])/g, ':"$1"$2')],
  ])("reads %s", (_, text) => {
    expect(explain(text, "pod.yaml")).toEqual([judge(pod)]);
  });

  it("explains every document", () => {
    const text = [pod, trace("preempted").at(-1)].map((each) => stringify(each)).join("---\n");
    expect(explain(text, "pods.yaml").map(({ verdict }) => verdict)).toEqual(["fault", "interrupted"]);
  });
});

describe("the command", () => {
  const run = (input, ...args) => rollcall(["explain", "-", ...args], input);

  it("reads a kubectl List with a byte order mark from standard input", () => {
    const list = { kind: "List", items: [trace("preempted").at(-1)] };
    const { stdout, status } = run(
      `\uFEFF${JSON.stringify(list, null, 2).replaceAll("\n", "\r\n")}`,
      "--json",
    );
    expect(status).toBe(0);
    expect(JSON.parse(stdout)).toMatchObject({ verdict: "interrupted", cause: "preempted" });
  });

  it("says what it wanted when given something else", () => {
    const { stderr, status } = run('{"kind":"Node","metadata":{"name":"a"}}');
    expect(status).toBe(1);
    expect(stderr).toContain("is not a pod");
  });
});

it.each([
  [`[${"{},".repeat(1_000_000)}{}]`, "it has no containers"],
  [`["containers",${"{},".repeat(3_000_000)}{}]`, "too many values"],
])("refuses large input %# that is not pods without parsing it", (text, cause) => {
  expect(() => explain(text, "in.json")).toThrow(cause);
});
