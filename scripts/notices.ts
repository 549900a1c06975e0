import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

const PACKAGE_DIRECTORY = /^.*node_modules\/(@[^/]+\/)?[^/]+/;
const LEGAL_FILE = /^(licen[cs]e|notice|copying)/i;

/** The licences of the packages that these bundled files came from. */
export function notices(files: string[]): string {
  const directories = new Set(files.flatMap((file) => PACKAGE_DIRECTORY.exec(file)?.[0] ?? []));
  const sections = new Set([...directories].map(noticeOf));
  return ["Rollcall's bundles contain these packages.\n", ...[...sections].sort()].join(
    `\n${"-".repeat(80)}\n\n`,
  );
}

function noticeOf(directory: string): string {
  const read = (file: string): string => readFileSync(join(directory, file), "utf8").trim();
  const { name, version, license } = JSON.parse(read("package.json"));
  const texts = readdirSync(directory)
    .filter((file) => LEGAL_FILE.test(file))
    .map(read);
  if (!license && texts.length === 0) throw new Error(`${name} states no licence, so it cannot be bundled.`);
  return `${[`${name} ${version} (${license ?? "see below"})`, ...texts].join("\n\n")}\n`;
}
