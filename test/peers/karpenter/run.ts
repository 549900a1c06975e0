import assert from "node:assert/strict";
import { mkdtemp, rm } from "node:fs/promises";
import { networkInterfaces, tmpdir } from "node:os";
import { join } from "node:path";
import { messageOf } from "../../../lib/runtime/transient-error.ts";
import { startControlPlane } from "../../integration/support/control-plane.ts";
import { CASES } from "./cases.ts";
import { type KarpenterFiles, startKarpenter } from "./karpenter.ts";
import { type Cluster, startStage } from "./stage.ts";

export interface RunOptions extends KarpenterFiles {
  /** Default: all. */
  case?: string[];
}

assert.deepEqual(Object.keys(networkInterfaces()), ["lo"], "Start this with `npm run referee:karpenter`.");
const options: RunOptions = JSON.parse(process.argv[2]);
const directory = await mkdtemp(join(tmpdir(), "rollcall-referee-karpenter-"));

const names = [...new Set(options.case ?? Object.keys(CASES))];
const groups = [
  names.filter((name) => !CASES[name].alone),
  ...names.filter((name) => CASES[name].alone).map((name) => [name]),
];
await Promise.all(groups.filter((group) => group.length > 0).map(playOnOneCluster));
if (process.exitCode) console.error(`The logs are in ${directory}`);
else await rm(directory, { recursive: true });

async function playOnOneCluster(group: string[]): Promise<void> {
  const plane = await startControlPlane();
  try {
    const karpenter = await startKarpenter(plane, options, join(directory, `karpenter-${group[0]}.log`));
    await Promise.all(group.map((name) => play({ plane, karpenter, directory }, name)));
    await karpenter.stop();
  } finally {
    await plane.stop();
  }
}

async function play(cluster: Cluster, name: string): Promise<void> {
  const startedAt = Date.now();
  const took = () => `${Math.round((Date.now() - startedAt) / 1000)} s`;
  try {
    const stage = await startStage(cluster, name, CASES[name]);
    const result = await CASES[name].play(stage).finally(stage.stop);
    assert.deepEqual(stage.failures, [], "An invocation of a handler failed");
    console.log(`ok      ${name} (${took()}): ${result}`);
  } catch (error) {
    console.error(`FAILED  ${name} (${took()}): ${messageOf(error)}`);
    process.exitCode = 1;
  }
}
