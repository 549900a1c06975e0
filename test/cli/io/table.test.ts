import { expect, it } from "vitest";
import { table } from "../../../lib/cli/io/output.ts";

it("aligns text to the left and numbers to the right, by the columns that they take on a terminal", () => {
  const rows = [
    ["日本語", 7, "a"],
    ["bell\u0007", "-", ""],
    ["x", 12345, "b"],
  ];
  expect(table(["NAME", "JOBS", "NOTE"], rows)).toEqual([
    "NAME         JOBS  NOTE",
    "日本語          7  a",
    "bell\\u0007      -",
    "x           12345  b",
  ]);
});
