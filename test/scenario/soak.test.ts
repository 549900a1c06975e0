import { describe, expect, it } from "vitest";
import { failureReport } from "../soak/report.ts";
import { runSeed } from "../soak/run.ts";

const JOBS = 40;

describe("a slice of the soak", () => {
  it.each([1, 2, 3, 4, 5, 6])(
    "keeps every rule through the faults of seed %i, and converges",
    async (seed) => {
      const result = await runSeed(seed, JOBS);

      expect(result.jobs).toBeGreaterThanOrEqual(JOBS);
      expect(result.fired).not.toEqual([]);
      expect(failureReport(result, JOBS)).toBe("");
    },
  );

  it("gives the same run for the same seed, traced or not, and another for the next", async () => {
    const lines: string[] = [];
    const first = await runSeed(7, JOBS);
    const traced = await runSeed(7, JOBS, { text: "runner#", print: (line) => lines.push(line) });

    expect(traced).toEqual(first);
    expect(lines).toContainEqual(expect.stringMatching(/ write reconciler-\d+ store put pool#/));
    expect((await runSeed(8, JOBS)).digest).not.toBe(first.digest);
  });
});
