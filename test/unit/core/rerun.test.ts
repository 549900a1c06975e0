import { expect, it } from "vitest";
import { decideRerun } from "../../../lib/core/rerun.ts";
import { HOUR } from "../../../lib/core/time.ts";

const SIGNAL = "The runner has received a shutdown signal.";

it.each([
  ["Process completed with exit code 143.", "rerun"],
  ["Process completed with exit code 1.", "leave"],
  ["Process completed with exit code 14.", "leave"],
  ["The job has exceeded the maximum execution time", "leave"],
])("takes a signalled job that also says %s as one to %s", (annotation, kind) => {
  const job = { id: 1, cancelled: false, completedAt: 0, annotations: `${annotation}\n${SIGNAL}` };
  expect(decideRerun({ cancelled: false }, [job], [1], HOUR).kind).toBe(kind);
});
