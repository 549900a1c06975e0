import { cpSync, rmSync } from "node:fs";
import { join } from "node:path";
import type { FunctionName } from "./bundle.ts";

/** Takes the place of bundle.ts in the package, where it is CommonJS with the built functions beside it. */
export function writeBundle(name: FunctionName, directory: string): void {
  rmSync(directory, { recursive: true, force: true });
  cpSync(join(__dirname, "functions", name), directory, { recursive: true });
}
