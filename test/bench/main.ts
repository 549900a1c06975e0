import { Command, Option } from "commander";
import { progress, show, table } from "../../lib/cli/io/output.ts";
import type { BenchOptions, Measure, Suite } from "./measure.ts";

/** One after another, since each needs the machine to itself. */
const SUITES: Record<string, () => Promise<{ measure: Suite }>> = {
  speed: () => import("./speed.ts"),
  minimum: () => import("./minimum.ts"),
  spot: () => import("./spot.ts"),
  "look-ahead": () => import("./look-ahead.ts"),
  memory: () => import("./memory.ts"),
  audit: () => import("./audit.ts"),
  counts: () => import("./counts.ts"),
  imports: () => import("./imports.ts"),
  commands: () => import("./commands.ts"),
};

const program = new Command("npm run bench --")
  .description("Measures Rollcall against its targets, and against the peers that are given")
  .option("--json", "print JSON")
  .option("--quick", "what needs no peer, smaller, in under a minute")
  .addOption(new Option("--only <suite...>", "run only these").choices(Object.keys(SUITES)))
  .option("--traffic <file...>", "recorded jobs, to replay under spot reclaims, and with lookAhead")
  .option("--arc-manager <path>", "ARC's controller")
  .option("--arc-listener <path>", "ARC's ghalistener")
  .option("--arc-crds <directory>", "the definitions in ARC's controller chart")
  .option("--arc-version <name>", "what to call that ARC")
  .option("--terraform-control-plane <directory>", "terraform-aws-github-runner's control plane, built")
  .option("--terraform-webhook <directory>", "its webhook, built")
  .parse();
const flags = program.opts();

/** A peer's paths, if any of them was given. */
function peer<Part extends string>(
  parts: Record<Part, string | undefined>,
  names: string,
): Record<Part, string> | undefined {
  const given = Object.values(parts).filter(Boolean).length;
  if (given > 0 && flags.quick) program.error("error: --quick runs no peer");
  if (given > 0 && given < Object.keys(parts).length) program.error(`error: give all of ${names}`);
  return given > 0 ? (parts as Record<Part, string>) : undefined;
}

const options: BenchOptions = {
  quick: flags.quick === true,
  traffic: flags.traffic ?? [],
  arc: peer(
    {
      manager: flags.arcManager,
      listener: flags.arcListener,
      crds: flags.arcCrds,
      version: flags.arcVersion,
    },
    "--arc-manager, --arc-listener, --arc-crds and --arc-version",
  ),
  terraform: peer(
    { controlPlane: flags.terraformControlPlane, webhook: flags.terraformWebhook },
    "--terraform-control-plane and --terraform-webhook",
  ),
  progress,
};

const measures: Measure[] = [];
for (const name of flags.only ?? Object.keys(SUITES)) {
  const startedAt = Date.now();
  measures.push(...(await (await SUITES[name]()).measure(options)));
  progress(`${name} took ${Math.round((Date.now() - startedAt) / 1000)} s`);
}
show({ measures }, flags, () =>
  table(
    ["MEASURE", "VALUE", "UNIT", "AT MOST", "MET"],
    measures.map(({ name, value, unit, target, met }) => [
      name,
      value,
      unit,
      target ?? "",
      met === null ? "" : met ? "yes" : "NO",
    ]),
  ),
);
