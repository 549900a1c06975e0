import { spawnSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import { Command, Option } from "commander";
import { kubernetesPrograms } from "../../integration/support/control-plane.ts";
import { existing } from "../existing.ts";
import { CASES } from "./cases.ts";
import type { RunOptions } from "./run.ts";

const RUN = fileURLToPath(new URL("run.ts", import.meta.url));
const WITH_LOOPBACK = ["sh", "-c", 'ip link set lo up && exec "$@"', "sh"];

const command = new Command("npm run referee:karpenter --")
  .description("Runs the real handlers beside an unmodified Karpenter, on a real API server")
  .requiredOption("--karpenter <path>", "Karpenter's kwok provider", existing("file"))
  .requiredOption("--crds <directory>", "the CRDs of its chart", existing("directory"))
  .addOption(new Option("--case <names...>", "only these cases").choices(Object.keys(CASES)));
const options = command.parse().opts<RunOptions>();

// Nothing can be downloaded from inside the namespace.
await kubernetesPrograms();

// Karpenter listens on every address, so the whole run gets a network that has only loopback.
const run = [process.execPath, "--import", "tsx", RUN, JSON.stringify(options)];
const { status, error } = spawnSync("unshare", ["--map-root-user", "--net", ...WITH_LOOPBACK, ...run], {
  stdio: "inherit",
});
if (error) command.error(`The referee needs unshare on PATH: ${error.message}`);
process.exitCode = status ?? 1;
