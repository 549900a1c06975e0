import { mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { join, resolve } from "node:path";
import { build } from "esbuild";
import { COMMAND } from "../../infra/bundle-options.ts";

/** Bundles the command as the package does, once for a run. It starts several times as fast as its sources. */
export default async function bundleCommand(project) {
  mkdirSync(".cache", { recursive: true });
  const outdir = mkdtempSync(resolve(".cache/command-"));
  const bundle = () => build({ ...COMMAND, outdir });
  await bundle();
  project.provide("command", join(outdir, "rollcall.mjs"));
  project.onTestsRerun(bundle);
  return () => rmSync(outdir, { recursive: true });
}
