import { rmSync } from "node:fs";
import { buildSync } from "esbuild";
import { bundleOptions } from "./bundle-options.ts";

export const FUNCTION_NAMES = ["webhook", "interruption", "audit", "listener", "reconciler"] as const;
export type FunctionName = (typeof FUNCTION_NAMES)[number];

/**
 * Writes one function's code into `directory`. It depends on no configuration and needs no node_modules.
 * The package has prebuilt.ts in place of this module.
 */
export function writeBundle(name: FunctionName, directory: string): void {
  rmSync(directory, { recursive: true, force: true });
  buildSync(bundleOptions(name, directory));
}
