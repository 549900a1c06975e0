import { readFileSync } from "node:fs";
import { expect, it } from "vitest";
import { HOLDS } from "../../lib/core/model/holds.ts";
import { withHoldTable } from "../../scripts/hold-table.ts";

const page = readFileSync("docs/runbook.md", "utf8");

it("has an up-to-date table of holds (npm run generate)", () => {
  expect(page).toBe(withHoldTable(page));
  for (const code of Object.keys(HOLDS)) expect(page).toContain(`\`${code}\``);
});
