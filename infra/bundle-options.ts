import { fileURLToPath } from "node:url";
import type { BuildOptions } from "esbuild";

/** CommonJS dependencies load Node's own modules with `require`, which an ES module lacks. */
const DEFINE_REQUIRE =
  'import{createRequire as __createRequire}from"node:module";const require=__createRequire(import.meta.url);';

/** For code that must start quickly: the functions, and the command. */
export const QUICK_START: BuildOptions = {
  absWorkingDir: fileURLToPath(new URL("..", import.meta.url)),
  outExtension: { ".js": ".mjs" },
  // What is imported late gets a file of its own, which a cold start neither reads nor parses.
  splitting: true,
  bundle: true,
  platform: "node",
  format: "esm",
  mainFields: ["module", "main"],
  minify: true,
  // Logs show errors and stack frames by name.
  keepNames: true,
  banner: { js: DEFINE_REQUIRE },
};

export function bundleOptions(name: string, outdir: string): BuildOptions {
  return { ...QUICK_START, entryPoints: { index: `./functions/${name}.ts` }, outdir, target: "node24" };
}
