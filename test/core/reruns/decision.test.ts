import { expect, it } from "vitest";
import { decideRerun } from "../../../lib/core/reruns/rerun.ts";
import { HOUR } from "../../../lib/core/util/time.ts";

const SIGNAL = "The runner has received a shutdown signal.";

const exit = (code) => `Process completed with exit code ${code}.`;

function decide({ errors = [], warnings = [], steps = [] }) {
  const annotations = [...warnings, ...errors].join("\n");
  const job = { id: 1, cancelled: false, completedAt: 0, annotations, errors: errors.join("\n"), steps };
  return decideRerun({ cancelled: false }, [job], [1], HOUR).kind;
}

it.each([
  [exit(143), "rerun"],
  [exit(1), "leave"],
  [exit(14), "leave"],
  ["The job has exceeded the maximum execution time", "leave"],
])("takes a signalled job with no steps that also says %s as one to %s", (error, kind) => {
  expect(decide({ errors: [error, SIGNAL] })).toBe(kind);
});

it.each([
  ["a tolerated failure", [exit(1)], ["other", "stopped"], "rerun"],
  [
    "a tolerated failure, and a step that the signal ended",
    [exit(1), exit(143)],
    ["other", "failed"],
    "rerun",
  ],
  ["a last step that failed with no word", [], ["other", "failed", "other"], "rerun"],
  ["a failure of its own", [exit(1)], ["failed", "other"], "leave"],
  [
    "a failure of its own, and a step that the signal ended",
    [exit(1), exit(143)],
    ["failed", "failed"],
    "leave",
  ],
  ["a failed action, and a later step cut short", ["Bad input"], ["failed", "stopped"], "leave"],
])("goes by the steps of a signalled job with %s", (_, errors, steps, kind) => {
  expect(decide({ errors: [...errors, SIGNAL], steps })).toBe(kind);
});

it.each([
  "Cache not saved because it exists",
  "Upload cancelled by the proxy",
  "Use a higher priority class",
])("does not take a step's own words for GitHub's: %s", (words) => {
  expect(decide({ errors: [words, "The operation was canceled."], steps: ["other", "stopped"] })).toBe(
    "rerun",
  );
});

it("does not take a warning for the loss of a runner", () => {
  expect(decide({ warnings: ["Failed to restore the cache: The operation was canceled."] })).toBe("leave");
});
