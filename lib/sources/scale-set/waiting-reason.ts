import type { HoldCode } from "../../core/model/holds.ts";
import type { SetWaitingReason } from "../../core/model/scale-set.ts";
import { brief } from "../../core/util/text.ts";
import { doubling, MINUTE, type Millis, SECOND } from "../../core/util/time.ts";
import { messageOf, TransientError } from "../../runtime/transient-error.ts";

/** An abandoned session is gone after about a minute and a half. */
const CONFLICT_PATIENCE = 2 * MINUTE;
const CONFLICT_PACE = 5 * SECOND;
const SLOWEST_PACE = 30 * SECOND;

/** Something that only a person can change stands between a pool and its scale set. */
export class SetBlocked extends Error {
  override readonly name = "SetBlocked";

  constructor(
    readonly code: HoldCode,
    message: string,
  ) {
    super(message);
  }
}

export class SessionTaken extends Error {
  override readonly name = "SessionTaken";
}

export function waitingReasonFrom(
  error: unknown,
  known: SetWaitingReason | undefined,
  now: Millis,
): SetWaitingReason {
  const sinceFirst = (...codes: HoldCode[]): Millis =>
    known && codes.includes(known.code) ? known.since : now;
  if (error instanceof SetBlocked)
    return { code: error.code, message: error.message, since: sinceFirst(error.code), blocksLaunches: true };
  if (!(error instanceof SessionTaken)) {
    const code = error instanceof TransientError ? error.failure.cause : "listener-failed";
    const message = `Cannot poll the scale set: ${brief(messageOf(error))}. Rollcall keeps trying.`;
    return { code, message, since: sinceFirst(code) };
  }
  const since = sinceFirst("session-open", "session-held");
  if (now - since < CONFLICT_PATIENCE) {
    const message = "Another session is open on the scale set. An abandoned one ends within two minutes.";
    return { code: "session-open", message, since };
  }
  const message =
    "The scale set's session is held by a running ARC, or by another client. Stop its listener, and Rollcall takes over.";
  return { code: "session-held", message, since, blocksLaunches: true };
}

export function retryTime(
  error: unknown,
  { blocksLaunches }: SetWaitingReason,
  failures: number,
  now: Millis,
): Millis {
  if (blocksLaunches) return now + SLOWEST_PACE;
  const paced =
    now + doubling(SECOND / 2, failures, error instanceof SessionTaken ? CONFLICT_PACE : SLOWEST_PACE);
  return Math.max(paced, (error instanceof TransientError && error.retryAt) || 0);
}
