import * as z from "zod";
import { durationBetween } from "../../config/duration.ts";
import { configSchema } from "../../config/relations.ts";
import type { Config, ConfigInput } from "../../config/schema.ts";
import { flag, isMapping, numeric, section } from "../../config/values.ts";
import { SCENARIO_LIMITS } from "./limits.ts";

export const STAND_INS = { github: { url: "https://github.com/acme" }, cluster: "sandbox" };

export const span = durationBetween("0s", SCENARIO_LIMITS.duration);

/** A configuration in which `github` and `cluster` may be left out. */
export type SandboxConfig = Omit<ConfigInput, keyof typeof STAND_INS> & Partial<ConfigInput>;

export const sandboxConfig: z.ZodType<Config> = z.preprocess(
  (value) => (isMapping(value) ? { ...STAND_INS, ...value } : value),
  configSchema,
);

const fullName = z.string().regex(/^[\w-]+\/[\w.-]{1,100}$/, "must be a repository, as owner/name.");

export const worldSettings = section(
  z.strictObject({
    podStart: span.default("10s"),
    connect: span.default("5s"),
    pickup: span.default("2s"),
    jobOrder: z.enum(["random", "oldest-first"]).default("random"),
    podsPerNode: numeric(z.int().min(1)).default(1),
    nodeStart: span.default("0s"),
    nodeKeep: span.default("0s"),
    concurrency: numeric(z.int().min(1)).default(1000),
    listener: flag.default(true),
    groups: z.record(z.string().min(1), z.array(fullName)).default({}),
  }),
).prefault({});

export type WorldSettings = z.input<typeof worldSettings>;
