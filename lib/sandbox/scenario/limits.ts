export const SCENARIO_LIMITS = {
  duration: "30d",
  /** Each repeat counts as one. */
  events: 100_000,
  jobs: 200_000,
  foreignRunners: 10_000,
} as const;
