import { START } from "../../lib/sandbox/world.ts";
import { runSeed } from "./run.ts";

import type { Variant } from "./setup.ts";

export interface Assignment {
  seed: number;
  jobs: number;
  variant: Variant;
  /** Run it again, and compare. */
  twice: boolean;
}

process.on("message", async ({ seed, jobs, variant, twice }: Assignment) => {
  const result = await runSeed(seed, jobs, variant);
  if (twice && (await runSeed(seed, jobs, variant)).digest !== result.digest) {
    const detail = "a second run left other logs, jobs or items";
    result.violations.push({ check: "run not repeatable", subject: `seed ${seed}`, detail, at: START });
  }
  process.send?.(result);
});
