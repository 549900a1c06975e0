import { Cron } from "croner";
import * as z from "zod";
import { messageOf } from "../runtime/transient-error.ts";
import { durationBetween } from "./duration.ts";
import { LIMITS } from "./limits.ts";
import { numeric, section } from "./values.ts";

export const runnerCount = numeric(z.int().min(0).max(LIMITS.runnersPerPool));

const cron = z
  .string()
  .trim()
  .superRefine((text, context) => {
    if (text.split(/\s+/).length !== 5) {
      context.addIssue('must have five fields: minute, hour, day, month and weekday, as in "0 8 * * 1-5".');
      return;
    }
    try {
      if (!new Cron(text, { timezone: "UTC" }).nextRun()) context.addIssue("never comes.");
    } catch (error) {
      context.addIssue(`is not a cron expression (${messageOf(error).replace(/^\w+: /, "")}).`);
    }
  });

const timeZone = z.string().refine((name) => {
  try {
    return Boolean(new Intl.DateTimeFormat("en", { timeZone: name }));
  } catch {
    return false;
  }
}, "must be a time zone's name, such as Europe/Berlin.");

const schedule = section(
  z
    .strictObject({
      start: cron,
      end: cron,
      timeZone: timeZone.default("UTC"),
      minRunners: runnerCount.optional(),
      maxRunners: runnerCount.optional(),
    })
    .refine(({ start, end }) => start !== end, { path: ["end"], error: "is the same as start." })
    .refine(
      ({ minRunners, maxRunners }) => (minRunners ?? maxRunners) !== undefined,
      "changes nothing. Give it minRunners or maxRunners.",
    ),
);

const share = numeric(z.number().min(0).max(1));
const adjustment = numeric(z.int().min(1).max(LIMITS.runnersPerPool)).optional();

const utilisation = section(
  z
    .strictObject({
      scaleUpThreshold: share.default(0.8).describe("The pool grows while at least this share is busy."),
      scaleDownThreshold: share.default(0.3).describe("It shrinks while less than this share is busy."),
      scaleUpFactor: numeric(z.number().gt(1).max(100))
        .default(1.3)
        .describe("How much it grows each minute."),
      scaleDownFactor: numeric(z.number().min(0).lt(1))
        .default(0.7)
        .describe("How much it shrinks each minute."),
      scaleUpAdjustment: adjustment.describe("Runners to add, in place of the factor."),
      scaleDownAdjustment: adjustment.describe("Runners to take away, in place of the factor."),
      scaleDownDelay: durationBetween("0s", "30d")
        .default("10m")
        .describe("How long after growing it may shrink."),
    })
    .refine(({ scaleUpThreshold, scaleDownThreshold }) => scaleDownThreshold < scaleUpThreshold, {
      path: ["scaleDownThreshold"],
      error: "must be below scaleUpThreshold.",
    }),
);

export const scalingFields = {
  minRunners: runnerCount.default(0).describe("Idle runners to keep on top of those that jobs need."),
  maxRunners: runnerCount.optional().describe("The most runners at once. No cap if unset; 0 starts none."),
  schedules: z
    .array(schedule)
    .max(LIMITS.schedulesPerPool)
    .default([])
    .describe(
      "[Other bounds at set times](sizing.md#schedules): `start`, `end`, `timeZone`, `minRunners`, `maxRunners`.",
    ),
  utilisation: utilisation
    .optional()
    .describe("Keeps [more spares while the pool is busy](sizing.md#utilisation). `{}` takes the defaults."),
  overflowTo: z
    .string()
    .optional()
    .describe("The pool that [takes the jobs which this one cannot](sizing.md#overflow)."),
  maxIdleAge: durationBetween("10m", "30d")
    .default("24h")
    .describe("How old an idle runner gets before it is replaced, so that new images arrive."),
};

type Bounds = { minRunners?: unknown; maxRunners?: unknown };

/** Runs beside other mistakes, so any value may be of the wrong kind. */
export function checkBounds(pool: Bounds & { schedules?: unknown }, context: z.RefinementCtx): void {
  const check = (least: unknown, most: unknown, ...place: PropertyKey[]): void => {
    if (typeof least !== "number" || typeof most !== "number" || most < 0 || least <= most) return;
    const message = `${least} is above maxRunners (${most}). Lower it, or raise maxRunners.`;
    context.addIssue({ code: "custom", path: [...place, "minRunners"], message });
  };
  check(pool.minRunners, pool.maxRunners);
  const schedules: (Bounds | null)[] = Array.isArray(pool.schedules) ? pool.schedules : [];
  for (const [index, each] of schedules.entries())
    check(each?.minRunners, each?.maxRunners ?? pool.maxRunners, "schedules", index);
}
