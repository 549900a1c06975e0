import { type Millis, SECOND } from "../core/util/time.ts";
import type { Clock } from "./runtime.ts";

/** Like `Promise.all`, but nothing is still running when a failure is passed on. Lambda would freeze it. */
export async function settleAll(work: readonly unknown[]): Promise<void> {
  const failure = (await Promise.allSettled(work)).find((result) => result.status === "rejected");
  if (failure) throw failure.reason;
}

/** Whether the work settled in time. It goes on regardless, and its failure is the caller's to meet. */
export async function waitAtMost(clock: Clock, patience: Millis, work: Promise<unknown>): Promise<boolean> {
  const until = clock.now() + patience;
  const settled = Promise.allSettled([work]).then(() => true);
  // In steps, since a sleep cannot be called off.
  for (let left = patience; left > 0; left = until - clock.now()) {
    if (await Promise.race([settled, clock.sleep(Math.min(left, SECOND))])) return true;
  }
  return false;
}
