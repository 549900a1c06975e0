import { setImmediate, setTimeout } from "node:timers/promises";
import TinyQueue from "tinyqueue";
import type { Millis } from "../core/util/time.ts";
import type { Timeline } from "./timeline.ts";

/** A timeline that also runs asynchronous code. In real time, all three ways to wait are one `setTimeout`. */
export interface Loop extends Timeline {
  /** Like `after`, for a step that starts asynchronous code or settles a promise that such code awaits. */
  resume(delay: Millis, step: () => void): () => void;
  /** Like `after`, for a step that may do real I/O. It must not wait on the timeline itself. */
  perform(delay: Millis, step: () => Promise<void>): () => void;
}

export interface SchedulerOptions {
  start: Millis;
  /** Virtual milliseconds per real one. As fast as possible when absent. */
  speed?: number;
}

interface Entry {
  at: Millis;
  order: number;
  kind: "after" | "resume" | "perform";
  /** Absent once cancelled. */
  step: (() => unknown) | undefined;
}

/** Signals, real timers and sockets are served once in so many steps. */
const STEPS_PER_TURN = 1000;

/** Virtual time. Steps run one at a time, by their time and then in the order in which they were asked for. */
export class Scheduler implements Loop {
  readonly #entries = new TinyQueue<Entry>([], (a, b) => a.at - b.at || a.order - b.order);
  readonly #speed: number | undefined;
  #now: Millis;
  #asked = 0;
  #running = false;

  constructor({ start, speed }: SchedulerOptions) {
    this.#now = start;
    this.#speed = speed;
  }

  now(): Millis {
    return this.#now;
  }

  after(delay: Millis, step: () => void): () => void {
    return this.#add("after", delay, step);
  }

  resume(delay: Millis, step: () => void): () => void {
    return this.#add("resume", delay, step);
  }

  perform(delay: Millis, step: () => Promise<void>): () => void {
    return this.#add("perform", delay, step);
  }

  /** Runs every step that is due within `duration`, its last instant included. Rejects if a step throws. */
  async runFor(duration: Millis): Promise<void> {
    if (this.#running) throw new Error("The scheduler is already running: await the earlier runFor first");
    this.#running = true;
    try {
      await this.#runUntil(this.#now + duration);
    } finally {
      this.#running = false;
    }
  }

  async #runUntil(end: Millis): Promise<void> {
    const pace = this.#speed === undefined ? undefined : pacer(this.#now, this.#speed);
    await setImmediate();
    let steps = 0;
    for (let entry = this.#take(end); entry; entry = this.#take(end)) {
      if (!entry.step) continue;
      if (++steps % STEPS_PER_TURN === 0) await setImmediate();
      if (pace) await pace(entry.at);
      this.#now = entry.at;
      const work = entry.step?.();
      if (entry.kind === "perform") await work;
      // Promise chains have no end that can be seen, but a tick that one of them asks for comes after them all.
      else if (entry.kind === "resume") await new Promise((drained) => process.nextTick(drained));
    }
    await pace?.(end);
    this.#now = end;
  }

  #take(end: Millis): Entry | undefined {
    const next = this.#entries.peek();
    return next && next.at <= end ? this.#entries.pop() : undefined;
  }

  #add(kind: Entry["kind"], delay: Millis, step: () => unknown): () => void {
    if (Number.isNaN(delay)) throw new RangeError("A delay must be a number of milliseconds, not NaN");
    const entry: Entry = { at: this.#now + Math.max(0, Math.ceil(delay)), order: this.#asked++, kind, step };
    this.#entries.push(entry);
    return () => {
      entry.step = undefined;
    };
  }
}

/** Waits until real time has caught up with a virtual instant. */
function pacer(start: Millis, speed: number): (at: Millis) => Promise<void> {
  const realStart = performance.now();
  return async (at) => {
    const ahead = (at - start) / speed - (performance.now() - realStart);
    if (ahead >= 1) await setTimeout(ahead);
  };
}
