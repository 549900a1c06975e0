import type { SetTrouble } from "../../core/model/scale-set.ts";
import { brief } from "../../core/util/text.ts";
import { doubling, MINUTE, type Millis, SECOND } from "../../core/util/time.ts";
import { messageOf, Obstructed } from "../../runtime/transient-error.ts";

/** An abandoned session is gone after about a minute and a half. */
const CONFLICT_PATIENCE = 2 * MINUTE;
const CONFLICT_PACE = 5 * SECOND;
const SLOWEST_PACE = 30 * SECOND;

/** Something that only a person can change stands between a pool and its scale set. */
export class Barrier extends Error {
  override readonly name = "Barrier";

  constructor(
    readonly code: string,
    message: string,
  ) {
    super(message);
  }
}

export class SessionTaken extends Error {
  override readonly name = "SessionTaken";
}

export function troubleFrom(error: unknown, known: SetTrouble | undefined, now: Millis): SetTrouble {
  const sinceFirst = (...codes: string[]): Millis =>
    known && codes.includes(known.code) ? known.since : now;
  if (error instanceof Barrier)
    return { code: error.code, message: error.message, since: sinceFirst(error.code), barrier: true };
  if (!(error instanceof SessionTaken)) {
    const code = error instanceof Obstructed ? error.failure.cause : "listener-failed";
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
  return { code: "session-held", message, since, barrier: true };
}

export function retryTime(error: unknown, { barrier }: SetTrouble, failures: number, now: Millis): Millis {
  if (barrier) return now + SLOWEST_PACE;
  const paced =
    now + doubling(SECOND / 2, failures, error instanceof SessionTaken ? CONFLICT_PACE : SLOWEST_PACE);
  return Math.max(paced, (error instanceof Obstructed && error.retryAt) || 0);
}
