import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, describe, expect, it } from "vitest";
import { MIB } from "../../lib/config/file.ts";
import { loadConfig } from "../../lib/config/load.ts";

const HEAD = "github:\n  url: https://github.com/acme\ncluster: ci\npools:\n";
const ONE_POOL = `${HEAD}  linux:\n`;
const lines = (count, line) => Array.from({ length: count }, (_, index) => `${line(index)}\n`).join("");
const directory = mkdtempSync(join(tmpdir(), "rollcall-limits-"));
afterAll(() => rmSync(directory, { recursive: true }));

function load(text) {
  const path = join(directory, "rollcall.yaml");
  writeFileSync(path, text);
  return loadConfig(path);
}

function refusalOf(text) {
  try {
    load(text);
  } catch (error) {
    return error;
  }
  throw new Error("The file was accepted");
}

describe("a configuration", () => {
  it("may have 200 pools of 10,000 runners, each with 80 variables written out", () => {
    const variables = lines(
      80,
      (n) => `${" ".repeat(12)}- name: VARIABLE_${n}\n${" ".repeat(14)}value: text`,
    );
    const template = `    template:\n      spec:\n        containers:\n        - name: runner\n          env:\n${variables}`;
    const text = HEAD + lines(200, (n) => `  p${n}:\n    maxRunners: 10000\n${template}`);
    expect(text.length).toBeGreaterThan(0.9 * MIB);
    expect(Object.keys(load(text).pools)).toHaveLength(200);
  });

  const nested = (levels) => `x-a: ${"[".repeat(levels - 1)}1${"]".repeat(levels - 1)}\n${ONE_POOL}`;
  const copies = (count) =>
    `x-a: &a ${"a".repeat(MIB / 4)}\nx-b: [${Array(count - 1).fill("*a")}]\n${ONE_POOL}`;
  const labels = (count) => `${ONE_POOL}    labels:\n${lines(count - 1, (n) => `    - l${n}`)}`;

  it.each([
    ["bytes", MIB, (bytes) => `${ONE_POOL}#`.padEnd(bytes, "x"), "too large. The limit is 1 MiB."],
    ["copies of 256 KiB", 63, copies, "aliases written out. The limit is 16 MiB."],
    ["levels", 64, nested, "nested too deeply. The limit is 64 levels."],
    [
      "pools",
      200,
      (count) => HEAD + lines(count, (n) => `  p${n}:`),
      "201 pools are too many. The limit is 200.",
    ],
    ["minRunners", 10_000, (n) => `${ONE_POOL}    minRunners: ${n}`, "minRunners: must be at most 10000."],
    ["maxRunners", 10_000, (n) => `${ONE_POOL}    maxRunners: ${n}`, "maxRunners: must be at most 10000."],
    ["labels", 100, labels, "labels: too many. The limit is 100"],
    [
      "characters in a label",
      256,
      (n) => `${ONE_POOL}    labels: [${"a".repeat(n)}]`,
      "at most 256 characters",
    ],
    ["days", 30, (n) => `${ONE_POOL}    idleGrace: ${n}d`, "must be at most 30d."],
  ])("has a limit on %s, at %i", (_, limit, textWith, message) => {
    expect(() => load(textWith(limit))).not.toThrow();
    expect(() => load(textWith(limit + 1))).toThrow(message);
  });

  it("has a limit on a template's size", () => {
    const withNote = (kib) =>
      `${ONE_POOL}    template: { metadata: { annotations: { a: ${"a".repeat(kib * 1024)} } } }`;
    expect(() => load(withNote(255))).not.toThrow();
    expect(() => load(withNote(256))).toThrow("template: too large. The limit is 256 KiB");
  });

  it.each(["1,", ",", "]", "[", "\n", "---\n", "#\n", "a:\n"])(
    "is refused unparsed if it is 1 MiB of %j",
    (unit) => {
      expect(() => load(`[${unit.repeat(MIB / unit.length - 1)}`)).toThrow(
        "The limit is 250000 keys, values",
      );
    },
  );

  it("leaves a pool with no maxRunners uncapped", () => {
    expect(load(ONE_POOL).pools.linux.maxRunners).toBeUndefined();
  });
});

describe("the list of mistakes", () => {
  it.each([
    ["unknown keys", ONE_POOL + lines(5000, (n) => `k${n}: 1`)],
    ["duplicate keys", ONE_POOL + lines(5001, () => "x-a: 1")],
    ["merged keys", `x-a: &a\n${lines(25, (n) => `  k${n}: 1`)}${HEAD}${lines(200, (n) => `  p${n}: *a`)}`],
  ])("stops at 100 %s and counts the rest", (_, text) => {
    const { mistakes, message } = refusalOf(text);
    expect(mistakes).toHaveLength(101);
    expect(message).toMatch(/rollcall.yaml: and 4900 more. Fix these first.$/);
  });

  const long = "7".repeat(500_000);
  it.each([`*a${long}`, `!a${long} b`, `{ idleGrace: "${long}" }`, `{ minRunners: ${long} }`])(
    "does not repeat a long value in full (%#)",
    (value) => {
      expect(refusalOf(`${HEAD}  linux: ${value}`).message.length).toBeLessThan(1000);
    },
  );
});
