import { dirname, isAbsolute, join } from "node:path";
import * as z from "zod";
import { withDefaults } from "../../config/defaults.ts";
import { parseDocument } from "../../config/document.ts";
import { durationBetween } from "../../config/duration.ts";
import { readTextFile } from "../../config/file.ts";
import { LIMITS } from "../../config/limits.ts";
import { toMillis } from "../../config/millis.ts";
import { valueOrThrow } from "../../config/mistakes.ts";
import type { Config } from "../../config/schema.ts";
import { isMapping, section } from "../../config/values.ts";
import type { Millis } from "../../core/util/time.ts";
import { eventSchema, type ScenarioEvent } from "./event-schema.ts";
import { type Expectations, expectationsSchema } from "./expectations.ts";
import { SCENARIO_LIMITS, TRAFFIC_LIMITS } from "./limits.ts";
import { STAND_INS, sandboxConfig, type WorldSettings, worldSettings } from "./settings.ts";
import { start } from "./start.ts";
import { occurrences } from "./timing.ts";
import { parseTraffic, type Traffic } from "./traffic/traffic.ts";

export interface Scenario {
  config: Config;
  start?: Millis;
  traffic?: Traffic;
  duration: string;
  world: WorldSettings;
  events: ScenarioEvent[];
  expect: Expectations;
}

/** Throws `ConfigError` with every mistake. The files that it names are looked for beside `file`. */
export function parseScenario(text: string, file: string): Scenario {
  // Which pools may be named depends on the configurations, and the limit on jobs on the traffic, so they come first.
  const named = z.object({
    config: z.unknown().optional(),
    traffic: z.unknown().optional(),
    events: z.unknown().optional(),
  });
  const { config, traffic, events } = valueOrThrow(parseDocument(text, file, named));
  const beside = (path: string) => (isAbsolute(path) ? path : join(dirname(file), path));
  const deploys = (Array.isArray(events) ? events : []).flatMap(
    (event) => (isMapping(event) && event.deploy) || [],
  );
  const distinct = [...new Set([config, ...deploys])];
  const files = new Map<unknown, Config>(
    distinct.filter((each) => typeof each === "string").map((path) => [path, readConfig(beside(path))]),
  );
  const inPlace = (written: unknown): unknown => files.get(written) ?? written;
  const recorded = typeof traffic === "string" && traffic !== "" ? readTraffic(beside(traffic)) : undefined;
  const schema = scenarioSchema(z.preprocess(inPlace, sandboxConfig), distinct.map(inPlace), recorded);
  return valueOrThrow(parseDocument(text, file, schema));
}

function readConfig(path: string): Config {
  return valueOrThrow(parseDocument(readTextFile(path, LIMITS.fileBytes), path, sandboxConfig));
}

function readTraffic(path: string): Traffic {
  return parseTraffic(readTextFile(path, TRAFFIC_LIMITS.fileBytes), path);
}

function pathOf<Content>(content: Content): z.ZodType<Content> {
  return z
    .string()
    .min(1)
    .transform(() => content);
}

function poolNames(config: unknown): string[] {
  const names = isMapping(config) && isMapping(config.pools) ? Object.keys(config.pools) : [];
  return names.slice(0, LIMITS.pools);
}

function clusterNames(config: unknown): string[] {
  const { cluster = STAND_INS.cluster, clusters, pools } = isMapping(config) ? withDefaults(config) : {};
  const named = Object.values(isMapping(pools) ? pools : {})
    .slice(0, LIMITS.pools)
    .map((pool) => isMapping(pool) && pool.cluster);
  const kept = Object.keys(isMapping(clusters) ? clusters : {}).slice(0, LIMITS.pools);
  return [cluster, ...named, ...kept].filter((name) => typeof name === "string");
}

function scenarioSchema(
  config: z.ZodType<Config>,
  written: unknown[],
  traffic?: Traffic,
): z.ZodType<Scenario> {
  const pools = [...new Set(written.flatMap(poolNames))];
  const clusters = [...new Set(written.flatMap(clusterNames))];
  const fields = z.strictObject({
    config,
    start: start.optional(),
    traffic: pathOf(traffic).optional(),
    duration: durationBetween("1s", SCENARIO_LIMITS.duration),
    world: worldSettings,
    events: z.array(eventSchema(pools, clusters, config)).default([]),
    expect: expectationsSchema(pools).default({}),
  });
  const whenSound = { when: ({ issues }: z.core.ParsePayload) => issues.length === 0 };
  return section(fields.superRefine(checkTotals, whenSound).superRefine(checkListener, whenSound));
}

/** The first configuration, and those that are deployed later. */
export function configsOf({ config, events }: Scenario): Config[] {
  return [config, ...events.flatMap(({ deploy }) => deploy ?? [])];
}

function checkListener(scenario: Scenario, context: z.RefinementCtx): void {
  const pools = configsOf(scenario).flatMap((config) => Object.entries(config.pools));
  const [polled] = pools.find(([, { source }]) => source === "scale-set") ?? [];
  if (scenario.world?.listener !== false || polled === undefined) return;
  const message = `cannot be false: pool ${polled} has source: scale-set, and only the listener polls a scale set.`;
  context.addIssue({ code: "custom", path: ["world", "listener"], message });
}

function checkTotals({ events, duration, traffic }: Scenario, context: z.RefinementCtx): void {
  const limit = (what: string, most: number, each: (event: ScenarioEvent) => number, replayed = 0) => {
    const total = events.reduce(
      (sum, event) => sum + occurrences(event, toMillis(duration)) * each(event),
      replayed,
    );
    const message = `with repeats${replayed > 0 ? " and the traffic" : ""}, these come to ${total} ${what}. The limit is ${most}.`;
    if (total > most) context.addIssue({ code: "custom", path: ["events"], message });
  };
  limit("events", SCENARIO_LIMITS.events, () => 1);
  limit("deploys", SCENARIO_LIMITS.deploys, ({ deploy }) => Number(deploy !== undefined));
  limit("jobs", SCENARIO_LIMITS.jobs, ({ jobs }) => jobs?.count ?? 0, traffic?.jobs.length);
  limit("foreign runners", SCENARIO_LIMITS.foreignRunners, ({ foreign }) => foreign?.count ?? 0);
}
