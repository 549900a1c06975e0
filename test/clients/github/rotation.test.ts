import { describe, expect, it } from "vitest";
import { MINUTE, SECOND } from "../../../lib/core/util/time.ts";
import { sandboxCredentials } from "../../../lib/sandbox/credentials.ts";
import { Story, waitOf } from "../../support/story.ts";

const next = sandboxCredentials(1);
const { publicKey } = next.github.app;
const { privateKey } = JSON.parse(next.secrets.app);

/** Every function has a warm container that holds the old credentials. */
async function afterOneJob() {
  const story = new Story();
  await story.working();
  await story.runFor("90s");
  return story;
}

describe("rotation without a deploy", () => {
  it("reports an App key that GitHub has revoked, and takes up the new one once it is stored", async () => {
    const story = await afterOneJob();
    story.github.rotateKey(publicKey);
    await story.runFor("61m");
    const [job] = story.queue();
    await story.runFor("2m");
    story.expectHold("github-credentials", /does not accept Rollcall's credentials/);
    expect(job.status).toBe("queued");

    story.secrets.app = JSON.stringify({ ...JSON.parse(story.secrets.app), privateKey });
    await story.until(() => job.status === "in_progress", "1m");
    await story.runFor("3m");
    expect(story.holds()).toEqual([]);
    story.expectClean({ jobs: { succeeded: 2 }, pools: { linux: { faults: 0 } } });
  });

  it("accepts the first delivery signed with a new webhook secret, and then refuses the old one", async () => {
    const story = await afterOneJob();
    await story.pastAudit();
    const old = story.secrets.webhook;
    story.secrets.webhook = "a-new-webhook-secret";
    story.github.rotateWebhookSecret(story.secrets.webhook);
    const { job } = await story.working();
    expect(waitOf(job)).toBeLessThan(30 * SECOND);

    const status = story.tell("queued", job, {}, old);
    await story.runFor("1s");
    expect(await status).toBe(401);
  });

  it("recovers a job that was refused while GitHub had the new webhook secret and Rollcall did not", async () => {
    const story = await afterOneJob();
    await story.pastAudit();
    story.github.rotateWebhookSecret("a-new-webhook-secret");
    const [job] = story.queue();
    await story.runFor("20s");
    expect(story.rows().jobs.has(job.id)).toBe(false);
    story.secrets.webhook = "a-new-webhook-secret";
    await story.runFor("5m");
    expect(waitOf(job)).toBeLessThan(2.5 * MINUTE);
    story.expectClean({ jobs: { succeeded: 2 } });
  });

  it("fetches new cluster credentials when the old ones are rejected", async () => {
    const story = await afterOneJob();
    story.cluster.rotateToken();
    const { job } = await story.working();
    expect(story.sent(/\/namespaces\//, 401)).not.toEqual([]);
    expect(waitOf(job)).toBeLessThan(30 * SECOND);
    await story.runFor("3m");
    expect(story.holds()).toEqual([]);
    story.expectClean({ jobs: { succeeded: 2 }, pools: { linux: { faults: 0 } } });
  });

  it("fetches the cluster's details again when its certificate no longer verifies", async () => {
    const story = await afterOneJob();
    const refreshed = new Set();
    let failures = 0;
    story.host.calls.interfere = ({ service }, invocation) => {
      if (service === "clusters") refreshed.add(invocation.function);
      if (service !== "kubernetes" || refreshed.has(invocation.function)) return undefined;
      failures++;
      const error = new Error("unable to verify the first certificate");
      return {
        when: "before",
        kind: "fail",
        error: Object.assign(error, { code: "UNABLE_TO_VERIFY_LEAF_SIGNATURE" }),
      };
    };
    const { job } = await story.working();
    expect(failures).toBeGreaterThan(0);
    expect(waitOf(job)).toBeLessThan(MINUTE);
    await story.runFor("4m");
    expect(story.holds()).toEqual([]);
    story.expectClean({ jobs: { succeeded: 2 } });
  });
});
