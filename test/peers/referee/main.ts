import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Command, Option } from "commander";
import { messageOf } from "../../../lib/runtime/transient-error.ts";
import type { ArcFiles } from "../arc/arc.ts";
import { existing } from "../existing.ts";
import { FLOWS, type Flow } from "./github.ts";
import { runMatch } from "./match.ts";

const { flow: only, ...files } = new Command("npm run referee --")
  .description("Has an unmodified ARC run 50 jobs against the simulated GitHub and a real API server")
  .requiredOption("--manager <path>", "ARC's controller, built with the version dev", existing("file"))
  .requiredOption("--listener <path>", "ARC's listener", existing("file"))
  .requiredOption("--crds <directory>", "the CRDs of ARC's scale set controller", existing("directory"))
  .addOption(new Option("--flow <flow>", "only this way of assigning jobs").choices(FLOWS))
  .parse()
  .opts<ArcFiles & { flow?: Flow }>();

for (const flow of only ? [only] : FLOWS) {
  console.log(`\nFlow: ${flow}`);
  const directory = await mkdtemp(join(tmpdir(), `rollcall-referee-${flow}-`));
  try {
    await runMatch({ flow, files, directory });
    await rm(directory, { recursive: true });
  } catch (error) {
    console.error(`  FAILED  ${messageOf(error)}\n  ARC's logs are in ${directory}`);
    process.exitCode = 1;
  }
}
