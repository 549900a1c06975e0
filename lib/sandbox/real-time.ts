import type { Millis } from "../core/util/time.ts";
import type { Loop } from "./scheduler.ts";

/** The wall clock as a loop, for a host that faces real servers. */
export class RealTime implements Loop {
  readonly #cancels = new Set<() => void>();
  #stopped = false;

  now(): Millis {
    return Date.now();
  }

  after(delay: Millis, step: () => unknown): () => void {
    if (this.#stopped) return () => {};
    const run = (): void => {
      this.#cancels.delete(cancel);
      step();
    };
    // A timer takes at least a millisecond, which would add up over the legs of every call.
    const timer = delay > 0 ? setTimeout(run, delay) : undefined;
    const immediate = timer ? undefined : setImmediate(run);
    const cancel = (): void => {
      this.#cancels.delete(cancel);
      clearTimeout(timer);
      clearImmediate(immediate);
    };
    this.#cancels.add(cancel);
    return cancel;
  }

  readonly resume = this.after;
  readonly perform = this.after;

  /** No further step runs, so whatever waits on the loop waits for ever. */
  stop(): void {
    this.#stopped = true;
    for (const cancel of this.#cancels) cancel();
  }
}
