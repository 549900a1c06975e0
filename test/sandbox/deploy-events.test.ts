import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import { parseScenario } from "../../lib/sandbox/scenario/scenario.ts";
import { simulate } from "../../lib/sandbox/scenario/simulate.ts";
import { Story } from "../support/story.ts";

const HEAD = "config: { pools: { linux: {} } }\nduration: 5m\nevents:\n";

describe("a scenario that deploys", () => {
  it("can name pools, clusters and hosts that only the later configuration has", async () => {
    const directory = mkdtempSync(join(tmpdir(), "scenario-"));
    onTestFinished(() => rmSync(directory, { recursive: true }));
    const arm =
      "{ minRunners: 2, cluster: west, runnerGroup: arm, github: { url: https://git.example.com/b } }";
    writeFileSync(join(directory, "next.yaml"), `pools:\n  arm: ${arm}\n`);
    const text = `${HEAD}
  - { at: 0s, for: 3m, break: { pool: arm, how: unschedulable }, cluster: west }
  - { at: 1m, deploy: next.yaml }
expect: { pools.arm.idle: 2, pools.arm.said: { contains: no node can take the pod } }`;

    expect((await simulate(parseScenario(text, join(directory, "s.yaml")), 1)).missed).toEqual([]);
  });

  it.each([
    [
      "deploy: { pools: { arm: { minRunner: 1 } } }",
      "s.yaml:4 events[0].deploy.pools.arm.minRunner: unknown key",
    ],
    ["deploy: none.yaml", "none.yaml: no such file"],
    ["kubernetes: gone", "s.yaml:4 events[0].kubernetes: gone needs a cluster"],
  ])("refuses %s", (action, mistake) => {
    expect(() => parseScenario(`${HEAD}  - { at: 0s, ${action} }`, "s.yaml")).toThrow(mistake);
  });
});

it("takes a cluster that is gone away with its pods, until one of its name is made", async () => {
  const story = new Story({ linux: { minRunners: 2 } });
  await story.warm();
  const makeAgain = story.apply({ kubernetes: "gone", cluster: "sandbox" });
  await story.runFor("3m");

  expect(story.clusters.pods).toEqual([]);
  story.expectHold("cluster-unavailable", /No cluster found|ENOTFOUND/);
  makeAgain();
  await story.until(() => story.idle().length === 2);
});

it("has a slow GitHub take 1.5 s over a registration", async () => {
  const story = new Story();
  await story.working();
  story.apply({ github: "slow" });
  const { pod } = await story.podAfter(() => story.queue());
  await story.runFor("10s");

  const { launch } = story.rows().runners.get(pod.name);
  expect(launch.secretAt - launch.podAt).toBeGreaterThan(1500);
});
