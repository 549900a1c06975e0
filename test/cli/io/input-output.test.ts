import fc from "fast-check";
import { expect, it } from "vitest";
import { parse } from "yaml";
import { readInput } from "../../../lib/cli/io/input.ts";
import { printable, printableJson } from "../../../lib/cli/io/terminal.ts";
import { printableYaml } from "../../../lib/cli/io/yaml.ts";

it.each([
  ["absent.yaml", "absent.yaml: no such file"],
  ["lib", "lib: is a directory"],
  ["/dev/zero", "too large. The limit is 1 MiB."],
])("says why it cannot read %s", async (file, message) => {
  await expect(readInput(file)).rejects.toThrow(message);
});

it("spells out terminal escapes and leaves other text alone", () => {
  expect(printable("é\u001b[2J\r\n\u009b\u202e")).toBe("é\\u001b[2J\\u000d\\u000a\\u009b\\u202e");
});

it("prints any text as YAML and JSON that is safe to show and reads back the same", () => {
  const unit = fc.constantFrom(
    "a",
    "0",
    "44",
    "yes",
    " ",
    "\n",
    "\t",
    "\r",
    "\u001b",
    "\u0085",
    "\u202e",
    ":",
    "\\",
  );
  fc.assert(
    fc.property(fc.string({ unit }), (text) => {
      const [yaml, json] = [printableYaml({ text }), printableJson({ text })];
      expect(parse(yaml, { version: "1.1" })).toEqual({ text });
      expect(JSON.parse(json)).toEqual({ text });
      expect(`${yaml}${json}`.replaceAll("\n", "")).not.toMatch(/[\p{Cc}\u202e]/u);
    }),
    { seed: 1, numRuns: 500 },
  );
});
