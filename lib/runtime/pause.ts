import { type Millis, SECOND } from "../core/util/time.ts";
import type { Clock } from "./runtime.ts";

export async function pauseUntil(clock: Clock, time: Millis, signal: AbortSignal): Promise<void> {
  while (!signal.aborted && clock.now() < time) await clock.sleep(Math.min(2 * SECOND, time - clock.now()));
}

/** A silent server holds a request for longer than the invocation may have. `discard` gets a late answer. */
export function unlessStopped<T>(
  signal: AbortSignal,
  request: () => Promise<T>,
  discard?: (answer: T) => void,
): Promise<T | undefined> {
  return new Promise((resolve, reject) => {
    const giveUp = (): void => resolve(undefined);
    if (signal.aborted) return giveUp();
    signal.addEventListener("abort", giveUp);
    request()
      .then((answer) => (signal.aborted ? discard?.(answer) : resolve(answer)), reject)
      .finally(() => signal.removeEventListener("abort", giveUp));
  });
}
