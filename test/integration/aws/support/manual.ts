import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { type ProcessOptions, run } from "../../support/tools.ts";
import { ROOT } from "./cdk.ts";

/** The App ID in the manual's example. */
export const APP_ID = 123456;

/** Runs the commands under one heading of docs/deploying.md, as they are written there. */
export async function followManual(heading: string, options: ProcessOptions): Promise<string> {
  const manual = await readFile(join(ROOT, "docs/deploying.md"), "utf8");
  const section = manual.split(/^## /m).find((each) => each.split("\n")[0].endsWith(heading));
  const commands = /```sh\n(.*?)```/s.exec(section ?? "")?.[1];
  const helper = /^output\(\).*$/m.exec(manual)?.[0];
  if (!commands || !helper) throw new Error(`docs/deploying.md has no commands under "${heading}"`);
  return run("bash", ["-euo", "pipefail", "-c", `${helper}\n${commands}`], options);
}
