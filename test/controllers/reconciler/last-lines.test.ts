import { expect, it } from "vitest";
import { SECOND } from "../../../lib/core/util/time.ts";
import { DELETE_POD, isCall, refusal, Story } from "../../support/story.ts";

const READ_LOG = /^GET .*\/pods\/[^/]+\/log\?/;

/** One runner crashes before it has a job. Returns once its pod is gone. */
async function crash(prepare = () => {}) {
  const story = new Story({ linux: { minRunners: 1 } });
  prepare(story);
  const mend = story.breakPods("crash");
  await story.until(() => story.launched.length === 1);
  mend();
  const [pod] = story.launched;
  await story.until(() => story.sent(DELETE_POD).length > 0);
  await story.runFor("3m");
  const deletedAt = story.sent(DELETE_POD)[0].at;
  return { story, pod, deletedAt, fault: story.rows().faults.get(pod.name) };
}

it("are read once, before the pod is deleted, and kept with the fault", async () => {
  const { story, fault } = await crash();
  expect(story.exchanges.filter(({ line }) => READ_LOG.test(line) || DELETE_POD.test(line))).toMatchObject([
    { line: expect.stringMatching(/log\?container=runner&limitBytes=262144&tailLines=200$/), status: 200 },
    { line: expect.stringMatching(DELETE_POD) },
  ]);
  expect(fault.lastLines).toEqual({
    container: "runner",
    lines: ["Starting runner", "The simulated runner crashed"],
  });
});

it("reach the ledger short, and without credentials or control characters", async () => {
  const jitConfig = Buffer.from(JSON.stringify({ ".credentials": "a private key ".repeat(40) })).toString(
    "base64",
  );
  const secrets = [jitConfig, `ghp_${"a1".repeat(18)}`, "user:hunter2"];
  const log = [
    ...Array(6).fill("x ".repeat(5000)),
    `+ run.sh --jitconfig ${secrets[0]}`,
    `\u001b[31mtoken ${secrets[1]}\u0007`,
    `via http://${secrets[2]}@proxy:3128`,
  ];
  const { story, fault } = await crash((story) => {
    story.respond = (request, answer) =>
      /\/log\?/.test(request.url) ? { ...answer(), body: log.join("\n") } : answer();
  });
  expect(fault.lastLines.lines.slice(-3)).toEqual([
    "+ run.sh --jitconfig [redacted]",
    "token [redacted]",
    "via http://[redacted]@proxy:3128",
  ]);
  expect(fault.lastLines.lines.join("").length).toBeLessThanOrEqual(1500);
  for (const secret of secrets) expect(JSON.stringify(story.ledger.items())).not.toContain(secret);
});

it.each([
  [
    "is forbidden",
    (story) => story.cluster.access.revoke({ verb: "get", resource: "pods/log" }),
    /lacks rights/,
  ],
  [
    "finds the pod gone",
    (story) => {
      story.respond = (request, answer) =>
        isCall({ request }, READ_LOG) ? refusal(404, 'pods "linux" not found') : answer();
    },
    /^its pod had already gone$/,
  ],
  [
    "gets no answer",
    (story) => {
      story.respond = (request, answer) => (isCall({ request }, READ_LOG) ? undefined : answer());
    },
    /unavailable/,
  ],
])(
  "cost no more than the read's one-second timeout, and open no circuit, when it %s",
  async (_, prepare, words) => {
    const usual = await crash();
    const { story, fault, deletedAt } = await crash(prepare);
    expect(fault.lastLines).toEqual({ container: "runner", unread: expect.stringMatching(words) });
    expect(deletedAt - usual.deletedAt).toBeLessThan(1.2 * SECOND);
    expect(story.launched[1].createdAt).toBeLessThanOrEqual(usual.story.launched[1].createdAt + SECOND);
    expect(story.logs.filter(({ fields }) => fields.hold)).toEqual([]);
  },
);

it("are never read of a runner that had a job, was interrupted or never ran", async () => {
  const story = new Story({ linux: { minRunners: 1 } });
  const { job } = await story.working({ ends: "oom", runs: "20s" });
  await story.until(() => job.status === "completed" && story.idle().length > 0, "15m");
  story.breakPods("bad-image");
  story.cluster.interrupt(story.idle()[0].name, "drain");
  await story.runFor("4m");
  expect(story.endings().map(({ kind }) => kind)).toEqual(
    expect.arrayContaining(["job-failure", "interrupted", "fault"]),
  );
  expect(story.sent(READ_LOG)).toEqual([]);
});
