import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { copyFileSync, existsSync, mkdirSync, mkdtempSync, readFileSync, renameSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";

const here = import.meta.dirname;
const digest = createHash("sha256")
  .update(readFileSync(join(here, "package-lock.json")))
  .digest("hex");
const directory = join(here, "../../../.cache", `github-${digest.slice(0, 12)}`);

/** Built aside and moved into place, because test files run at once and may be interrupted. */
function install() {
  mkdirSync(dirname(directory), { recursive: true });
  const staging = mkdtempSync(`${directory}-`);
  try {
    for (const file of ["package.json", "package-lock.json"])
      copyFileSync(join(here, file), join(staging, file));
    execFileSync("npm", ["ci", "--prefix", staging, "--include=dev", "--ignore-scripts", "--no-audit"]);
    renameSync(staging, directory);
  } catch (cause) {
    const anotherWasFirst = existsSync(directory);
    if (!anotherWasFirst) {
      throw new Error("GitHub's schemas could not be installed. They need npm, its registry and 450 MB.", {
        cause,
      });
    }
  } finally {
    rmSync(staging, { recursive: true, force: true });
  }
}

/** A path among the @octokit packages of the package.json here, which are too large for the root's. */
export function published(...path) {
  if (!existsSync(directory)) install();
  return join(directory, "node_modules/@octokit", ...path);
}
