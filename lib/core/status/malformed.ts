import type { Agenda } from "../model/actions.ts";
import { count, oneLine } from "../util/text.ts";
import { MINUTE, type Millis } from "../util/time.ts";

/** A ledger item that failed its check. */
export interface Flaw {
  /** Its partition and sort key. */
  item: string;
  flaw: string;
}

export interface SetAside extends Flaw {
  at: Millis;
  /** The item as JSON. */
  copy?: string;
}

export const MALFORMED_HOLD = "malformed-item";
/** Long enough for the audit to rebuild the item, and shorter than a hold may last without an alarm. */
const NAMED_FOR = 10 * MINUTE;
const MOST_NAMED = 5;

export function isRecent({ at }: SetAside, now: Millis): boolean {
  return Math.abs(now - at) < NAMED_FOR;
}

export function flawsInWords(flaws: readonly Flaw[], fate: "set aside" | "ignored"): string {
  const named = flaws.slice(0, MOST_NAMED).map(({ item, flaw }) => oneLine(`${item} (${flaw})`));
  const rest = flaws.length > MOST_NAMED ? `, and ${flaws.length - MOST_NAMED} more` : "";
  const were = flaws.length === 1 ? "was" : "were";
  return `${count(flaws.length, "malformed ledger item")} ${were} ${fate}: ${named.join(", ")}${rest}.`;
}

export function reportSetAside(items: readonly SetAside[], agenda: Agenda): void {
  if (items.length > 0)
    agenda.hold(MALFORMED_HOLD, `${flawsInWords(items, "set aside")} Rollcall rebuilds what it needs.`);
}
