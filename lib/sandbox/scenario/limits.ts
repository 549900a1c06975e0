import { MIB } from "../../config/file.ts";

export const SCENARIO_LIMITS = {
  duration: "30d",
  /** Each repeat counts as one. */
  events: 100_000,
  /** Those of the events and of the traffic together. */
  jobs: 200_000,
  deploys: 1_000,
  foreignRunners: 10_000,
} as const;

export const TRAFFIC_LIMITS = {
  fileBytes: 32 * MIB,
  /** Room for a blank line after each job. */
  lines: 500_000,
  lineLength: 10_000,
  linesAboveHeader: 20,
} as const;
