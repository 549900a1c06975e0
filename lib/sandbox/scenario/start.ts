import * as z from "zod";
import { quote } from "../../config/mistakes.ts";
import type { Millis } from "../../core/util/time.ts";

const YEARS = { first: 2000, last: 2099 };
const PARTS = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d)(:\d\d(?:\.\d+)?)? ?(?:Z|([-+]\d\d)(?::?(\d\d))?)?)?$/i;
const instant = z.iso.datetime({ offset: true });

/** With no zone it is UTC, as a YAML timestamp is, so that a file means the same on every machine. */
export const start: z.ZodType<Millis> = z.unknown().transform((value, context) => {
  const [, date, time = "00:00", seconds = ":00", hours = "+00", minutes = "00"] =
    PARTS.exec(typeof value === "string" ? value.trim() : "") ?? [];
  const whole = instant.safeParse(`${date}T${time}${seconds}${hours}:${minutes}`).data;
  const year = Number(date?.slice(0, 4));
  if (whole !== undefined && year >= YEARS.first && year <= YEARS.last) return Date.parse(whole);
  const given = typeof value === "object" ? "" : `, not ${quote(value)}`;
  const message =
    whole === undefined
      ? `must be a date and time in ISO 8601, such as 2027-01-04T09:00:00Z${given}.`
      : `must be in the years ${YEARS.first} to ${YEARS.last}.`;
  context.addIssue({ code: "custom", message });
  return z.NEVER;
});
