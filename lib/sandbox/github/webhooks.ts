import { createHmac } from "node:crypto";
import { MINUTE, SECOND } from "../../core/util/time.ts";
import { guidOf, type JobEvent, webhookBody } from "./bodies/webhook.ts";
import { DeliveryLog, TIMED_OUT } from "./delivery-log.ts";
import type { Job } from "./run.ts";
import type { Delivery, GitHubOptions } from "./types.ts";
import type { World } from "./world.ts";

const ANSWER_WITHIN = 10 * SECOND;
const COULD_NOT_CONNECT = 502;

/** Sends `workflow_job` events once, with no retry, and keeps a log of how that went. */
export class Webhooks {
  /** One log for each `status` filter, so that no listing scans the others. */
  readonly logs: Record<"all" | "success" | "failure", DeliveryLog>;
  private lastEvent = 0;
  private lastAttempt = 0;

  constructor(
    private readonly world: World,
    private secret: string,
    private readonly deliver: GitHubOptions["deliver"],
  ) {
    const now = () => world.timeline.now();
    this.logs = { all: new DeliveryLog(now), success: new DeliveryLog(now), failure: new DeliveryLog(now) };
  }

  rotateSecret(secret: string): void {
    this.secret = secret;
  }

  /** Tells of the job's present status. */
  announce(job: Job): void {
    const event = {
      number: ++this.lastEvent,
      job,
      action: job.status,
      pushedAt: job.run.repository.pushedAt,
    };
    this.schedule(event, false);
    if (this.world.conditions.strike("duplicate-webhooks")) this.schedule(event, false);
  }

  redeliver(event: JobEvent): void {
    this.schedule(event, true);
  }

  render(event: JobEvent): Delivery {
    const body = webhookBody(event);
    const headers = {
      "content-type": "application/json",
      "user-agent": "GitHub-Hookshot/sandbox",
      "x-github-event": "workflow_job",
      "x-github-delivery": guidOf(event),
      "x-github-hook-id": "1",
      "x-github-hook-installation-target-id": String(this.world.site.appId),
      "x-github-hook-installation-target-type": "integration",
    };
    if (this.secret === "") return { headers, body };
    const signature = createHmac("sha256", this.secret).update(body).digest("hex");
    return { headers: { ...headers, "x-hub-signature-256": `sha256=${signature}` }, body };
  }

  private get silent(): boolean {
    const { app, conditions } = this.world;
    if (!app.hook?.url || !app.grant.events.includes("workflow_job")) return true;
    return conditions.has("outage") || conditions.strike("drop-webhooks");
  }

  private schedule(event: JobEvent, redelivery: boolean): void {
    if (this.silent) return;
    const { conditions, timeline, quirks } = this.world;
    const lost = conditions.strike("lose-webhooks");
    const startsOrEnds = event.action === "in_progress" || event.action === "completed";
    const late = startsOrEnds && !redelivery ? conditions.lateness() : 0;
    const shuffled = conditions.strike("shuffle-webhooks") ? this.world.between(0, MINUTE) : 0;
    timeline.after(late + shuffled, () => {
      if (conditions.has("outage")) return;
      if (lost) this.record(event, redelivery, quirks.lostWebhookStatus, 0);
      else this.send(event, redelivery);
    });
  }

  private send(event: JobEvent, redelivery: boolean): void {
    const { timeline } = this.world;
    const sentAt = timeline.now();
    let settled = false;
    const settle = (statusCode: number): void => {
      if (settled) return;
      settled = true;
      cancelTimeout();
      this.record(event, redelivery, statusCode, timeline.now() - sentAt);
    };
    const cancelTimeout = timeline.after(ANSWER_WITHIN, () => settle(TIMED_OUT));
    this.deliver(this.render(event)).then(settle, () => settle(COULD_NOT_CONNECT));
  }

  private record(event: JobEvent, redelivery: boolean, statusCode: number, duration: number): void {
    const at = this.world.timeline.now();
    const attempt = { id: ++this.lastAttempt, event, at, duration, redelivery, statusCode };
    this.logs.all.add(attempt);
    if (statusCode !== TIMED_OUT) this.logs[statusCode < 400 ? "success" : "failure"].add(attempt);
  }
}
