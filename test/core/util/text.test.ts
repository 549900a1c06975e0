import { describe, expect, it, onTestFinished } from "vitest";
import { startDynalite } from "../../../lib/sandbox/aws/dynalite.ts";
import { createWorld } from "../../../lib/sandbox/world.ts";
import { rollcall } from "../../support/command.ts";

const UNSAFE = /[\p{Cc}\p{Cs}\p{Bidi_Control}\u2028\u2029]/u;
const QUOTES = `"double" 'single' \`tick\` $(id) \\ <b>&amp; {org} %s #x :y`;
const LIKE_BASE64 = "BuildAndTestOnARM64WithGPUAndCUDA12ForPR";

/** Each name, and what the ledger keeps of it. */
const NAMES = new Map([
  [QUOTES, QUOTES],
  ["one\r\ntwo\u2028three", "one two three"],
  ["\u001b[2Jred\u009b31m\u001b]0;title\u0007\u202e", "[2Jred 31m ]0;title"],
  ["a\0b", "a b"],
  ["a\ud800b\udc00c", "a b c"],
  ["__proto__", "__proto__"],
  ["constructor", "constructor"],
  ["テスト 🚀", "テスト 🚀"],
  [LIKE_BASE64, LIKE_BASE64],
  ["x".repeat(10_000), `${"x".repeat(400)}…`],
  [`x${"🚀".repeat(5000)}`, `x${"🚀".repeat(199)} …`],
]);

const POOLS = [
  "constructor",
  "toString",
  "hasOwnProperty",
  "a.b_c",
  "a-b-c",
  "22.04",
  "Mixed.Case",
  "null",
].concat(["1", "2"].map((end) => `${"L".repeat(62)}${end}`));
const LABELS = ["__proto__", "valueOf", QUOTES, "テスト 🚀", "x".repeat(256)];
const oddPools = Object.fromEntries(POOLS.map((name) => [name, {}]));

function stringsIn(value) {
  if (typeof value === "string") return [value];
  return value && typeof value === "object" ? Object.entries(value).flat().flatMap(stringsIn) : [];
}

function expectOnlyPlainText(world) {
  const texts = stringsIn([world.logs, world.ledger.items()]);
  expect(texts.filter((text) => UNSAFE.test(text) || text.length > 1000)).toEqual([]);
  expect(world.result().errors).toMatchObject({ invocations: 0, logged: 0, deadLetters: 0 });
}

async function onDynalite() {
  const { store, stop } = await startDynalite();
  onTestFinished(stop);
  return store;
}

function queueNamedJobs(world) {
  for (const name of NAMES.keys()) {
    world.github.queueJobs({ count: 1, labels: ["linux"], runs: 20_000, name, workflow: name, branch: name });
  }
}

describe.each([
  ["in memory", async () => undefined],
  ["on DynamoDB", onDynalite],
])("with the ledger %s", (_, openStore) => {
  it("jobs run whatever they, their workflows and their branches are called", async () => {
    const store = await openStore();
    const world = createWorld({ config: { pools: { linux: {} } }, store });
    queueNamedJobs(world);
    await world.runFor("5s");

    const rows = await (store ?? world.ledger).query("pool#linux", "job#");
    const kept = [...NAMES.values()].sort();
    expect(rows.map(({ name }) => name).sort()).toEqual(kept);
    expect(rows.map(({ workflow }) => workflow).sort()).toEqual(kept);
    expect(world.cluster.pods).toHaveLength(NAMES.size);
    expect(JSON.stringify(world.cluster.pods.map(({ object }) => object))).not.toMatch(/tick|title|xxxx|🚀/u);

    await world.runFor("10m");
    expect(world.result()).toMatchObject({ jobs: { succeeded: NAMES.size }, leaked: 0 });
    expectOnlyPlainText(world);
  });

  it("a label that no pool has starts nothing, whatever it is", async () => {
    const world = createWorld({ config: { pools: { linux: {} } }, store: await openStore() });
    for (const label of NAMES.keys()) {
      for (const labels of [[label], ["linux", label]])
        world.github.queueJobs({ count: 1, labels, runs: 1000 });
    }
    await world.runFor("3m");
    expect(world.result().pools.linux.launched).toBe(0);
    expectOnlyPlainText(world);
  });

  it("pools with odd names and labels each run their own jobs", async () => {
    const pools = { ...oddPools, labelled: { labels: LABELS } };
    const world = createWorld({ config: { pools }, store: await openStore() });
    for (const label of [...POOLS, ...LABELS]) {
      world.github.queueJobs({ count: 1, labels: [label.toUpperCase()], runs: 20_000 });
    }
    await world.runFor("4m");

    const result = world.result();
    expect(result).toMatchObject({ jobs: { succeeded: POOLS.length + LABELS.length }, leaked: 0 });
    expect(
      Object.entries(result.pools).map(([name, { launched, faults }]) => [name, launched, faults]),
    ).toEqual([...POOLS.map((name) => [name, 1, 0]), ["labelled", LABELS.length, 0]]);
    expectOnlyPlainText(world);
  });
});

it.each(["lose-webhooks", "drop-webhooks"])(
  "odd names stay text when they are read back after %s",
  async (github) => {
    const world = createWorld({ config: { pools: { linux: {} } } });
    queueNamedJobs(world);
    await world.runFor("2s");
    world.apply({ github, for: "2m" });
    queueNamedJobs(world);
    await world.runFor("20m");
    expect(world.result().jobs.succeeded).toBe(2 * NAMES.size);
    expectOnlyPlainText(world);
  },
);

describe("the command line", () => {
  const config = (pools) => ({ github: { url: "https://github.com/acme" }, cluster: "ci", pools });
  const expectPrintable = (output) => expect(output.replaceAll("\n", "")).not.toMatch(UNSAFE);

  function runOn(input, ...args) {
    const run = rollcall(args, JSON.stringify(input));
    expectPrintable(run.stdout + run.stderr);
    return run;
  }

  it("prints odd pools, labels and annotations so that they read back the same", () => {
    const annotations = Object.fromEntries([...NAMES.keys()].map((name, index) => [`note-${index}`, name]));
    const pools = { ...oddPools, labelled: { labels: LABELS, template: { metadata: { annotations } } } };
    expect(JSON.parse(runOn(config(pools), "validate", "-", "--json").stdout).pools).toMatchObject(pools);
  });

  it("gives each name that no pool may have one short line", () => {
    const names = [...NAMES.keys()].filter(
      (name) => !["__proto__", "constructor", LIKE_BASE64].includes(name),
    );
    const { stderr, status } = runOn(
      config(Object.fromEntries(names.map((name) => [name, {}]))),
      "validate",
      "-",
    );
    const [invisible, ...lines] = stderr.trimEnd().split("\n");
    expect(invisible).toContain("holds an invisible character (U+202E)");
    expect([status, lines.length]).toEqual([1, names.length]);
    for (const line of lines)
      expect(line).toMatch(/^standard input:1 pools.{1,200}: a pool's name is up to/u);
  });

  it("simulates a pool named like a property of every object", () => {
    const scenario = {
      config: { pools: { constructor: {} } },
      duration: "3m",
      events: [{ at: "0s", jobs: { labels: ["constructor"], runs: "10s" } }],
    };
    expect(runOn(scenario, "simulate", "-").stdout).toMatch(/Pool constructor: .* 1 launched/);
  });

  it("explains a pod whose name and last words hold them all", () => {
    const text = [...NAMES.keys()].slice(0, 5).join("");
    const pod = {
      metadata: { name: text },
      spec: { containers: [{ name: "runner", image: "runner" }] },
      status: {
        containerStatuses: [{ name: "runner", state: { terminated: { exitCode: 1, message: text } } }],
      },
    };
    expect(runOn(pod, "explain", "-").stdout.trimEnd().split("\n")).toHaveLength(2);
  });
});
