import { describe, expect, it } from "vitest";
import { parseConfigText } from "../../lib/config/load.ts";

const HEAD = "github:\n  url: https://github.com/acme\ncluster: ci\npools:\n";
const PLAIN = `${HEAD}  linux:\n    minRunners: 2\n    allowPublicRepositories: true\n`;
const read = (text) => parseConfigText(text, "rollcall.yaml");
const specOf = (spec) =>
  read(`${HEAD}  linux:\n    template:\n      spec: ${spec}\n`).pools.linux.template.spec;
const lines = (count, line) => Array.from({ length: count }, (_, index) => `${line(index)}\n`).join("");

describe("a configuration file", () => {
  it.each([
    ["a byte order mark", `\uFEFF${PLAIN}`],
    ["CRLF", PLAIN.replaceAll("\n", "\r\n")],
    ["CR", PLAIN.replaceAll("\n", "\r")],
    ["comments", PLAIN.replaceAll("\n", " # note\n")],
    ["empty documents around it", `---\n# note\n---\n${PLAIN}---\n`],
    ["quoted values", PLAIN.replace("2", '"2"').replace("true", "'true'")],
    ["yes for true", PLAIN.replace("true", "yes")],
    [
      "a merge key",
      `x-a: &a { minRunners: 2, allowPublicRepositories: no }\n${PLAIN.replace("minRunners: 2", "<<: *a")}`,
    ],
    ["JSON", JSON.stringify({ $schema: "rollcall.schema.json", ...read(PLAIN) }, null, "\t")],
  ])("reads the same with %s", (_, text) => {
    expect(read(text)).toEqual(read(PLAIN));
  });

  it("reports every mistake at once, in the order of the lines", () => {
    const pool = "  linux:\n    minRunner: 1\n    idleGrace: 5\n    minRunners: 3\n    maxRunners: 2\n";
    const expected = [
      { line: 1, path: "cluster" },
      { line: 5, path: "pools.linux.minRunner" },
      { line: 6, path: "pools.linux.idleGrace" },
      { line: 7, path: "pools.linux.minRunners" },
      { line: 9, path: "pools.Linux" },
    ];
    expect(() => read(`${HEAD.replace("cluster: ci\n", "")}${pool}  Linux:\n`)).toThrow(
      expect.objectContaining({ mistakes: expected.map((each) => expect.objectContaining(each)) }),
    );
  });

  it.each([
    ["# nothing\n", "rollcall.yaml:1: the file is empty."],
    [PLAIN.replace("url: ", "url:\u00a0"), "rollcall.yaml:2 github: a no-break space"],
    [`${HEAD}\u00a0\u00a0linux: {}\n`, /^rollcall.yaml:5: holds a no-break space \(U\+00A0\)[^\n]*$/],
    [
      `${HEAD}  linux:\n  \u2003\u2003minRunners: 1 # a\u00a0b\n`,
      /^rollcall.yaml:6: holds an unusual space \(U\+2003\)[^\n]*$/,
    ],
    [
      `# a\u00a0b\n${HEAD}  linux: { minRunners\u200b: 1, maxRunner: 2 }\n`,
      /^rollcall.yaml:6: holds an invisible character \(U\+200B\).*\n.*Did you mean maxRunners\?$/,
    ],
    [`# a\u00a0b\n${HEAD}  linux: { maxRunner: 2 }\n`, /^[^\n]*Did you mean maxRunners\?$/],
    ["- a\n", "must be a mapping of keys to values, not a list"],
    [`${PLAIN}    minRunners: 3\n`, "rollcall.yaml:8 pools.linux.minRunners: duplicate key"],
    [`${HEAD}\tlinux:\n`, "rollcall.yaml:5: indented with a tab"],
    [`${PLAIN}---\n${PLAIN}`, "rollcall.yaml:8: a second document"],
    [`${HEAD}  linux: *gone\n`, "rollcall.yaml:5 pools.linux: no anchor &gone"],
    [`${HEAD}  linux: &self { template: *self }\n`, "no anchor &self"],
    [`${HEAD}  linux: { <<: 1 }\n`, "can merge only mappings"],
    [`${HEAD}  __proto__: {}\n`, "not allowed"],
    [`${HEAD}  linux: !Ref a\n`, "rollcall.yaml:5: not valid YAML"],
    [`x-a: &a\n  minRunner: 1\n${HEAD}  linux: { <<: *a }\n`, "rollcall.yaml:2 pools.linux.minRunner"],
    [
      `${HEAD}  linux:\n    labels:\n      - a\n      - 22.10\n`,
      /:8 pools.linux.labels\[1\].*quotes: "22.10"/,
    ],
  ])("gives mistake %# its line and cause", (text, message) => {
    expect(() => read(text)).toThrow(message);
  });

  it("keeps a pool's name as it is spelt", () => {
    expect(Object.keys(read(`${HEAD}  22.10:\n  on:\n`).pools)).toEqual(["22.10", "on"]);
  });

  it("reads file modes and booleans in a template as kubectl does", () => {
    expect(
      specOf('{ a: { defaultMode: 0440 }, hostNetwork: yes, b: "no", c: 1_000, d: 2027-01-02 }'),
    ).toMatchObject({
      a: { defaultMode: 288 },
      hostNetwork: true,
      b: "no",
      c: 1000,
      d: "2027-01-02",
    });
  });

  it.each([
    ["{ runAsUser: 0100 }", "octal (64) or decimal (100)"],
    ["{ size: .inf }", "kept exactly"],
    ["{ nodeSelector: { version: 1.30 } }", 'quotes: "1.30"'],
    ["{ containers: [{ name: runner, env: [{ name: A, value: off }] }] }", 'quotes: "off"'],
  ])("does not guess at %s", (spec, message) => {
    expect(() => specOf(spec)).toThrow(message);
  });

  it("lets 200 pools share anchors", () => {
    const env = `x-env: &env\n${lines(50, (n) => `  - { name: V${n}, value: text }`)}`;
    const pool = "x-pool: &pool { template: { spec: { containers: [{ name: runner, env: *env }] } } }\n";
    const { pools } = read(`${env}${pool}${HEAD}${lines(200, (n) => `  p${n}: { <<: *pool }`)}`);
    expect(pools.p199.template.spec.containers[0].env).toHaveLength(50);
  });

  it("refuses a billion laughs", () => {
    const bomb = lines(9, (n) => `x-${n + 1}: &a${n + 1} [${Array(10).fill(`*a${n}`)}]`);
    expect(() => read(`x-0: &a0 ha\n${bomb}${PLAIN}`)).toThrow("too large with its aliases written out");
  });

  it.each([
    `x-a: ${"[".repeat(20_000)}${"]".repeat(20_000)}\n`,
    `x-0: &a0 []\n${lines(100, (n) => `x-${n + 1}: &a${n + 1} [*a${n}]`)}`,
  ])("refuses deep nesting %#", (text) => {
    expect(() => read(`${text}${PLAIN}`)).toThrow("nested too deeply");
  });
});
