import { readFileSync } from "node:fs";
import { expect, it } from "vitest";
import { loadConfig, parseConfigText } from "../../lib/config/load.ts";
import { jsonSchema, withKeyTable } from "../../lib/config/reference.ts";

const page = readFileSync("docs/configuration.md", "utf8");

it("has an up-to-date JSON Schema and table of keys (npm run generate)", () => {
  expect(JSON.parse(readFileSync("rollcall.schema.json", "utf8"))).toEqual(jsonSchema());
  expect(page).toBe(withKeyTable(page));
});

it("accepts the sample and the page's examples", () => {
  const examples = [...page.matchAll(/```yaml\n([^`]*)```/g)].map(([, text]) =>
    parseConfigText(text, "page"),
  );
  expect(examples).not.toHaveLength(0);
  for (const config of [loadConfig("rollcall.yaml"), ...examples]) expect(config.pools).not.toEqual({});
});
