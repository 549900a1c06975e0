import type { Millis } from "../../../lib/core/util/time.ts";
import { type Trial, timeOfDay } from "../trial.ts";
import type { Check } from "./names.ts";

/** Times the states that are allowed, but not for long. */
export class Lasting {
  /** When each was first seen, among those of the last sample. */
  private since = new Map<string, Millis>();
  private seen = new Map<string, Millis>();

  constructor(private readonly trial: Trial) {}

  /** The state is so now. It is a violation once every sample for `limit`, and since `reprievedAt`, has seen it. */
  allow(limit: Millis, check: Check, subject: string, detail: string, reprievedAt = 0): void {
    const key = `${check} ${subject}`;
    const since = Math.max(this.since.get(key) ?? this.trial.now, reprievedAt);
    this.seen.set(key, since);
    if (this.trial.now - since > limit)
      this.trial.violate(check, subject, `since ${timeOfDay(since)}: ${detail}`);
  }

  endSample(): void {
    [this.since, this.seen] = [this.seen, new Map()];
  }
}
