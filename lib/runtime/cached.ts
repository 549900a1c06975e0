import type { Millis } from "../core/util/time.ts";
import type { Clock } from "./runtime.ts";

/** A value that is loaded once for all concurrent callers and kept until it expires. A failure is not kept. */
export class Cached<T> {
  private entry: { value: Promise<T>; loadedAt: Millis; expiresAt: Millis } | undefined;

  constructor(
    private readonly clock: Pick<Clock, "now">,
    private readonly load: () => Promise<T>,
    private readonly expiry: (value: T, loadedAt: Millis) => Millis,
  ) {}

  get(): Promise<T> {
    const now = this.clock.now();
    if (this.entry && now < this.entry.expiresAt) return this.entry.value;
    const entry = { value: this.load(), loadedAt: now, expiresAt: Infinity };
    this.entry = entry;
    entry.value.then(
      (value) => {
        entry.expiresAt = this.expiry(value, now);
      },
      () => {
        entry.expiresAt = now;
      },
    );
    return entry.value;
  }

  /** Drops a value that was loaded before `time`, so that many callers who find it stale cause one reload. */
  discardIfOlderThan(time: Millis): boolean {
    const stale = this.entry !== undefined && this.entry.loadedAt < time;
    if (stale) this.entry = undefined;
    return stale;
  }
}
