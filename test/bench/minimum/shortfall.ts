import { type Millis, SECOND } from "../../../lib/core/util/time.ts";
import type { Site } from "../live/site.ts";

const SAMPLE_INTERVAL: Millis = 10;

export interface Shortfall {
  /** For how long fewer than the minimum were online. */
  seconds: number;
  /** The same, weighted by how many were missing, so that losses which overlap still add up. */
  runnerSeconds: number;
}

/** Oldest first. GitHub goes on showing a killed runner as online, so a live process must hold it too. */
export function onlineRunners({ github }: Site): string[] {
  return github.registrations.filter(({ online, held }) => online && held).map(({ name }) => name);
}

export async function shortfallDuring(
  site: Site,
  minimum: number,
  work: () => Promise<void>,
): Promise<Shortfall> {
  const total: Shortfall = { seconds: 0, runnerSeconds: 0 };
  let sampledAt = performance.now();
  const sampler = setInterval(() => {
    const now = performance.now();
    const elapsed = (now - sampledAt) / SECOND;
    const missing = Math.max(0, minimum - onlineRunners(site).length);
    if (missing > 0) total.seconds += elapsed;
    total.runnerSeconds += missing * elapsed;
    sampledAt = now;
  }, SAMPLE_INTERVAL);
  try {
    await work();
  } finally {
    clearInterval(sampler);
  }
  return total;
}
