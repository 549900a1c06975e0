import { readFile } from "node:fs/promises";
import { builtinModules } from "node:module";
import { fileURLToPath } from "node:url";
import type { BuildOptions, Plugin } from "esbuild";

/** CommonJS dependencies load Node's own modules with `require`, which an ES module lacks. */
const DEFINE_REQUIRE =
  'import{createRequire as __createRequire}from"node:module";const require=__createRequire(import.meta.url);';

function inline(code: string): string {
  return `data:text/javascript,${code}`;
}

/** An `import` of one of Node's modules runs all its lazy getters: that of node:http loads the whole of undici. */
const LAZY_BUILTINS = Object.fromEntries(
  builtinModules.map((name) => [
    `node:${name}`,
    inline(`module.exports=process.getBuiltinModule("${name}")`),
  ]),
);

/** The Kubernetes client only builds our requests. What it would send them with is a fifth of a bundle. */
const NO_NODE_FETCH = {
  "node-fetch": inline('export default()=>{throw new Error("node-fetch is not bundled: use the transport")}'),
};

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
  alias: LAZY_BUILTINS,
  // Names stay, since logs show errors and stack frames by them. `keepNames` would cost a call for each closure.
  minifyWhitespace: true,
  minifySyntax: true,
  banner: { js: DEFINE_REQUIRE },
};

/** dynalite requires its actions by a name that it puts together, which a bundle finds only with the extension. */
const DYNALITE_ACTIONS: Plugin = {
  name: "dynalite's actions",
  setup: (hooks) =>
    hooks.onLoad({ filter: /node_modules.dynalite.index\.js$/ }, async ({ path }) => ({
      contents: (await readFile(path, "utf8")).replaceAll("/' + action)", "/' + action + '.js')"),
    })),
};

export const COMMAND: BuildOptions = {
  ...QUICK_START,
  entryPoints: { rollcall: "./lib/cli/main.ts" },
  target: "node20",
  // The demo's DynamoDB is in memory. What would keep it on disk has native code.
  alias: { ...LAZY_BUILTINS, level: inline("module.exports={}") },
  plugins: [DYNALITE_ACTIONS],
};

export function bundleOptions(name: string, outdir: string): BuildOptions {
  return {
    ...QUICK_START,
    entryPoints: { index: `./functions/${name}.ts` },
    outdir,
    target: "node24",
    alias: { ...LAZY_BUILTINS, ...NO_NODE_FETCH },
  };
}
