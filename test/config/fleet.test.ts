import { describe, expect, it } from "vitest";
import { parseConfigText } from "../../lib/config/load.ts";
import { resolvePools } from "../../lib/config/resolve.ts";

const HEAD = "github: { url: https://github.com/acme }\ncluster: ci\n";
const poolsOf = (text) => resolvePools(parseConfigText(HEAD + text, "rollcall.yaml"));

function mistakesIn(text) {
  try {
    poolsOf(text);
  } catch (error) {
    return error.mistakes.map(({ line, path, message }) => `${line} ${path}: ${message}`);
  }
  return [];
}

describe("defaults", () => {
  it("are inherited by every pool, an empty one too, unless it has the key itself", () => {
    const [a, b] = poolsOf(`defaults: { minRunners: 2, labels: [x64], cluster: east }
pools:
  a:
  b: { minRunners: 0, labels: [arm] }`);
    expect(a).toMatchObject({ minRunners: 2, labels: ["a", "x64"], target: { cluster: "east" } });
    expect(b).toMatchObject({ minRunners: 0, labels: ["b", "arm"], target: { cluster: "east" } });
  });

  it("have a template that a pool's own patches, leaving the other pools' alone", () => {
    const [a, b] = poolsOf(`defaults:
  template:
    spec:
      nodeSelector: { team: ci, arch: x64 }
      containers: [{ name: runner, image: "runner:1", resources: { limits: { cpu: "1" } } }]
pools:
  a: { template: { spec: { nodeSelector: { arch: null }, containers: [{ name: runner, image: "runner:2" }] } } }
  b:`);
    expect(a.template.spec.nodeSelector).toEqual({ team: "ci" });
    expect(a.template.spec.containers).toMatchObject([
      { image: "runner:2", resources: { limits: { cpu: "1" } } },
    ]);
    expect(b.template.spec).toMatchObject({
      nodeSelector: { arch: "x64" },
      containers: [{ image: "runner:1" }],
    });
  });

  it("are unset by null", () => {
    const [a] = poolsOf(`defaults: { minRunners: 2, maxRunners: 4, utilisation: {} }
pools:
  a: { minRunners: null, maxRunners: null, utilisation: null }`);
    expect([a.minRunners, a.maxRunners, a.utilisation]).toEqual([0, undefined, undefined]);
  });

  it.each([
    ["idleGrace: 5", /^4 defaults.idleGrace: /],
    ["minRunner: 1", /^4 defaults.minRunner: .*Did you mean minRunners/],
    ["schedules: [{ start: nope, end: 0 8 * * *, minRunners: 1 }]", /^4 defaults.schedules.*start: /],
    ["schedules: [{ end: 0 8 * * *, minRunners: 1 }]", /^4 defaults.schedules.*start: /],
  ])("with the mistake %s have it reported once, at its own line", (line, report) => {
    expect(mistakesIn(`defaults:\n  ${line}\npools:\n  a:\n  b: { labels: [x] }`)).toEqual([
      expect.stringMatching(report),
    ]);
  });

  it("take no blame for a pool's own mistake", () => {
    expect(mistakesIn("defaults: { idleGrace: 5m }\npools:\n  a:\n  b: { idleGrace: 5 }")).toEqual([
      expect.stringMatching(/^6 pools.b.idleGrace: /),
    ]);
  });
});

describe("keys that do not fit together", () => {
  const schedule = (fields) =>
    `pools: { a: { maxRunners: 4, schedules: [${JSON.stringify({ start: "0 8 * * *", end: "0 9 * * *", minRunners: 1, ...fields })}] } }`;

  it.each([
    ["maxRunners: 3\npools: { a: { minRunners: 2 }, b: { minRunners: 2 } }", /^3 maxRunners: .*come to 4/],
    ["pools: { a: { overflowTo: b } }", /pools.a.overflowTo: there is no pool named "b"/],
    ["pools: { a: { overflowTo: constructor } }", /there is no pool named/],
    ["pools: { a: { overflowTo: a } }", /is this pool itself/],
    ["pools: { a: { overflowTo: b }, b: {} }", /Add a to its labels/],
    ["pools: { a: { overflowTo: b }, b: { labels: [a], source: scale-set } }", /another source/],
    ["pools: { a: { containerMode: kubernetes-novolume }, b: {} }", /where the pool b also runs/],
    ["listener: false\npools: { a: { source: scale-set } }", /^3 listener: cannot be off/],
    ["pools: { a: { utilisation: { scaleUpThreshold: 0.2 } } }", /must be below scaleUpThreshold/],
    ["pools: { a: { maxIdleAge: 1m } }", /maxIdleAge: .*10m/],
    [schedule({ minRunners: 5 }), /5 is above maxRunners \(4\)/],
    [schedule({ minRunners: undefined }), /changes nothing/],
    [schedule({ end: "0 8 * * *" }), /is the same as start/],
    [schedule({ start: "0 0 8 * * *" }), /five fields/],
    [schedule({ start: "0 25 * * *" }), /not a cron expression/],
    [schedule({ start: "0 0 30 2 *" }), /never comes/],
    [schedule({ timeZone: "Berlin" }), /time zone's name/],
  ])("are refused with the cause: %s", (text, report) => {
    expect(mistakesIn(text)).toEqual([expect.stringMatching(report)]);
  });

  it.each([
    "maxRunners: 4\npools: { a: { minRunners: 2 }, b: { minRunners: 2 } }",
    "pools: { a: { labels: [X], overflowTo: b }, b: { labels: [x], overflowTo: a } }",
    "pools: { a: { containerMode: kubernetes-novolume }, b: { cluster: west } }",
    "pools: { a: { containerMode: kubernetes-novolume, sharesNamespace: true }, b: {} }",
  ])("do not include %s", (text) => expect(mistakesIn(text)).toEqual([]));
});
