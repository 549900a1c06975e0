import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { buildSync, type OutputFile } from "esbuild";
import { bundleOptions } from "./bundle-options.ts";

export const FUNCTION_NAMES = ["webhook", "interruption", "audit", "listener", "reconciler"] as const;
export type FunctionName = (typeof FUNCTION_NAMES)[number];

/** An app may have many deployments, which all run the same code. */
const built: Partial<Record<FunctionName, OutputFile[]>> = {};

/**
 * Writes one function's code into `directory`. It depends on no configuration and needs no node_modules.
 * The package has prebuilt.ts in place of this module.
 */
export function writeBundle(name: FunctionName, directory: string): void {
  built[name] ??= buildSync({ ...bundleOptions(name, directory), write: false }).outputFiles;
  rmSync(directory, { recursive: true, force: true });
  mkdirSync(directory, { recursive: true });
  for (const { path, contents } of built[name]) writeFileSync(join(directory, basename(path)), contents);
}
