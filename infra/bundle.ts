import { rmSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { buildSync } from "esbuild";

export type FunctionName = "webhook" | "interruption" | "audit" | "listener" | "reconciler";

export const BUNDLE_HANDLER = "index.handler";

const ROOT = fileURLToPath(new URL("..", import.meta.url));

/** CommonJS dependencies load Node's own modules with `require`, which an ES module lacks. */
const DEFINE_REQUIRE =
  'import{createRequire as __createRequire}from"node:module";const require=__createRequire(import.meta.url);';

/** Writes one function's code into `directory`. It depends on no configuration and needs no node_modules. */
export function writeBundle(name: FunctionName, directory: string): void {
  rmSync(directory, { recursive: true, force: true });
  buildSync({
    absWorkingDir: ROOT,
    entryPoints: { index: `./functions/${name}.ts` },
    outdir: directory,
    outExtension: { ".js": ".mjs" },
    // What is imported late gets a file of its own, which a cold start neither reads nor parses.
    splitting: true,
    bundle: true,
    platform: "node",
    target: "node24",
    format: "esm",
    mainFields: ["module", "main"],
    minify: true,
    // Logs show errors and stack frames by name.
    keepNames: true,
    banner: { js: DEFINE_REQUIRE },
  });
}
