import type { Flaw, SetAside } from "../model/snapshot.ts";
import type { Step } from "../step.ts";
import { hold, NOTHING } from "../step.ts";
import { count, oneLine } from "../util/text.ts";
import { MINUTE, type Millis } from "../util/time.ts";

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

export function reportSetAside(items: readonly SetAside[]): Step {
  if (items.length === 0) return NOTHING;
  return hold("malformed-item", `${flawsInWords(items, "set aside")} Rollcall rebuilds what it needs.`);
}
