import { toMillis } from "../../../config/millis.ts";
import { quote } from "../../../config/mistakes.ts";
import { type Millis, SECOND } from "../../../core/util/time.ts";
import { SCENARIO_LIMITS } from "../limits.ts";

const NUMBER = /^\+?(\d+([.,]\d*)?|[.,]\d+)(e[-+]?\d+)?$/i;
/** The mark may be a decimal one, or may separate thousands. */
const EITHER_WAY = /^\+?[1-9]\d{0,2}[.,]\d{3}$/;
/** Thousands are separated by a mark that cannot be a decimal one: a space, a repeated one or the first of two. */
const GROUPED = /^[1-9]\d{0,2}(?![.,]\d{3}$)([.,\s])\d{3}(\1\d{3})*((?!\1)[.,]\d+)?$/;
const LONGEST: Millis = toMillis(SCENARIO_LIMITS.duration);

/** The marks that are known to be decimal in a file: by its other numbers, or a point where no semicolons hint otherwise. */
export function decimalMarks(numbers: readonly string[], delimiter: string): Set<string> {
  const marks = new Set(
    numbers
      .map(ungrouped)
      .filter((text) => NUMBER.test(text) && !EITHER_WAY.test(text))
      .map(markOf),
  );
  if (delimiter !== ";" && !marks.has(",")) marks.add(".");
  return marks;
}

/** Returns what is wrong with it, if it cannot be read. */
export function readSeconds(written: string, marks: ReadonlySet<string>): Millis | string {
  const text = ungrouped(written);
  if (text === "") return "missing. It is required.";
  if (!NUMBER.test(text))
    return `must be a number of seconds from 0 up, such as 90 or 1234.5, not ${quote(text)}.`;
  const decimal = text.replace(",", ".");
  if (EITHER_WAY.test(text) && !marks.has(markOf(text))) {
    const whole = decimal.replace(".", "");
    return `${quote(text)} could be ${whole} or a fraction. Write ${whole} or ${decimal}0.`;
  }
  const millis = Math.round(Number(decimal) * SECOND);
  if (millis <= LONGEST) return millis;
  return `must be at most ${LONGEST / SECOND} (${SCENARIO_LIMITS.duration}), not ${quote(text)}. It is a length of time in seconds.`;
}

function ungrouped(text: string): string {
  const separator = GROUPED.exec(text)?.[1];
  return separator ? text.replaceAll(separator, "") : text;
}

function markOf(text: string): string {
  return /[.,]/.exec(text)?.[0] ?? "";
}
