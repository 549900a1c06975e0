import { mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { join, resolve } from "node:path";
import { build } from "esbuild";
import { QUICK_START } from "../../infra/bundle-options.ts";

/** Bundles the command as the package does, once for a run. It starts several times as fast as its sources. */
export default async function bundleCommand(project) {
  // Inside the checkout, since the bundle finds the embedded DynamoDB in node_modules.
  mkdirSync(".cache", { recursive: true });
  const outdir = mkdtempSync(resolve(".cache/command-"));
  const entryPoints = { rollcall: "./lib/cli/main.ts" };
  const bundle = () => build({ ...QUICK_START, entryPoints, outdir, external: ["level"] });
  await bundle();
  project.provide("command", join(outdir, "rollcall.mjs"));
  project.onTestsRerun(bundle);
  return () => rmSync(outdir, { recursive: true });
}
