// Builds dist, which only the package uses: a checkout runs and deploys from its sources.
import { execFileSync } from "node:child_process";
import { rmSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { type BuildOptions, build } from "esbuild";
import { FUNCTION_NAMES } from "../infra/bundle.ts";
import { bundleOptions, COMMAND } from "../infra/bundle-options.ts";
import manifest from "../package.json" with { type: "json" };
import { notices } from "./notices.ts";

const command: BuildOptions = { ...COMMAND, outdir: "dist/cli" };

/** CommonJS, which both kinds of CDK app can load, and Jest too. */
const construct: BuildOptions = {
  entryPoints: ["./infra/index.ts"],
  outdir: "dist",
  bundle: true,
  platform: "node",
  target: "node20",
  format: "cjs",
  external: Object.keys(manifest.peerDependencies),
  plugins: [
    {
      name: "prebuilt functions",
      setup: (hooks) =>
        hooks.onResolve({ filter: /^\.\/bundle\.ts$/ }, () => ({ path: resolve("infra/prebuilt.ts") })),
    },
  ],
};

rmSync("dist", { recursive: true, force: true });
const functions = FUNCTION_NAMES.map((name) => bundleOptions(name, `dist/functions/${name}`));
const built = await Promise.all(
  [command, construct, ...functions].map((options) => build({ ...options, metafile: true })),
);
writeFileSync("dist/package.json", `${JSON.stringify({ type: "commonjs" })}\n`);
writeFileSync(
  "dist/THIRD-PARTY-NOTICES.txt",
  notices(built.flatMap(({ metafile }) => Object.keys(metafile.inputs))),
);
execFileSync(process.execPath, ["node_modules/typescript/bin/tsc", "-p", "scripts/tsconfig.types.json"], {
  stdio: "inherit",
});
