import { readFileSync } from "node:fs";
import { join } from "node:path";
import { type ProcessOptions, run } from "../../support/tools.ts";
import { ROOT } from "./cdk.ts";

/** The App ID in the manual's example. */
export const APP_ID = 123456;

export const STRICT_BASH = ["-euo", "pipefail", "-c"];

/** The code in one language under a heading of a page, up to the next heading. */
export function codeUnder(page: string, heading: string, language = "sh"): string {
  const sections = readFileSync(join(ROOT, "docs", page), "utf8").split(/^##+ /m);
  const section = sections.find((each) => each.startsWith(`${heading}\n`)) ?? "";
  const blocks = [...section.matchAll(new RegExp(`\`\`\`${language}\n(.*?)\`\`\``, "gs"))];
  if (blocks.length === 0) throw new Error(`docs/${page} has no ${language} under "${heading}"`);
  return blocks.map(([, code]) => code).join("");
}

/** Runs the commands under one heading of docs/deploying.md, as they are written there. */
export function followManual(heading: string, options: ProcessOptions): Promise<string> {
  const helper = /^output\(\).*$/m.exec(codeUnder("deploying.md", "The stack's outputs"))?.[0];
  return run("bash", [...STRICT_BASH, `${helper}\n${codeUnder("deploying.md", heading)}`], options);
}
