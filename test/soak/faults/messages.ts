import { MINUTE, type Millis, SECOND } from "../../../lib/core/util/time.ts";
import type { Ec2Event } from "../../../lib/sandbox/cluster/ground-truth.ts";
import type { Dice } from "../dice.ts";
import type { Trial } from "../trial.ts";

type Channel = "wake" | "ec2-event";

const LATEST = 4 * MINUTE;
/** With its own 30 s and one retry, a late warning still comes while the ending is being judged again. */
const LATEST_WARNING = 90 * SECOND;

/** Loses, repeats and delays wakes and EC2 events. */
export class MessageFaults {
  private readonly until = new Map<Channel, Millis>();

  constructor(
    private readonly trial: Trial,
    private readonly dice: Dice,
  ) {
    const { host } = trial.world;
    host.queue.copies = () => this.copies("wake", "to a pool", false);
    host.eventCopies = (event) => {
      const instance = (event as Ec2Event).detail["instance-id"];
      const vital = trial.lateWarnings.has(instance) && event["detail-type"].includes("Warning");
      return this.copies("ec2-event", `${event["detail-type"]} for ${instance}`, vital);
    };
  }

  begin(channel: Channel, duration: Millis): void {
    this.until.set(channel, Math.max(this.trial.now + duration, this.until.get(channel) ?? 0));
    this.trial.hinder(channel === "wake" ? "running" : "hearing", duration);
  }

  private copies(channel: Channel, what: string, vital: boolean): Millis[] {
    const { trial, dice } = this;
    if (trial.now >= (this.until.get(channel) ?? 0) || dice.chance(0.3)) return [0];
    const fate = dice.pick(vital ? (["repeated", "late"] as const) : (["lost", "repeated", "late"] as const));
    const delay = dice.between(SECOND, vital ? LATEST_WARNING : LATEST);
    trial.fire(`${channel} ${fate}`, fate === "lost" ? what : `${what}, after ${delay} ms`);
    return { lost: [], repeated: [0, delay], late: [delay] }[fate];
  }
}
