import { check } from "../config/check.ts";
import { LIMITS } from "../config/limits.ts";
import { ConfigError, type Mistake } from "../config/mistakes.ts";
import { configSchema } from "../config/schema.ts";
import { UserError } from "../errors.ts";
import type { ImportedPool } from "./arc-set.ts";
import { type Redact, redactor, removeCredentials } from "./credentials.ts";
import { documentsOf, type InputFile } from "./documents.ts";
import { findSets } from "./find.ts";
import { completeSets, type Flags } from "./flags.ts";
import { legacyPool } from "./legacy.ts";
import { keepSelectedLabels } from "./metadata.ts";
import { Report } from "./report.ts";
import { scaleSetPool } from "./scale-set.ts";
import { type Mapping, mapping, merged, withoutBlanks } from "./tree.ts";

export type Imported = { ok: true; config: Mapping; notes: Mistake[] } | { ok: false; mistakes: Mistake[] };

const NO_SETS =
  "no runner set was found. Give gha-runner-scale-set values, a HelmRelease, an Application, an AutoscalingRunnerSet or a RunnerDeployment.";
const PUBLIC_REPOSITORIES =
  "ARC served public repositories too. Rollcall does not, and starts no runners for a scale set whose runner group admits them. To serve them, set allowPublicRepositories: true on the pool.";

/** Turns ARC's files into a configuration. Nothing in the result holds a credential. */
export function importArc(files: readonly InputFile[], flags: Flags = {}): Imported {
  const report = new Report();
  let redact = redactor([]);
  const redacted = (each: Mistake): Mistake => ({
    ...each,
    path: redact(each.path),
    message: redact(each.message),
  });
  try {
    const documents = files.flatMap((file) => documentsOf(file));
    redact = redactor(documents);
    const found = findSets(documents, report);
    // The flags are about sets, so they have no meaning yet.
    if (found.length === 0) {
      stopAtMistakes(report);
      const message =
        documents.length === 0
          ? `${files.map(({ name }) => name).join(", ")}: empty, so ${NO_SETS}`
          : NO_SETS;
      throw new ConfigError([...report.notes, { path: "", message }]);
    }
    // Values from a block of text or from --set are not among the documents.
    const sets = completeSets(found, flags, report);
    redact = redactor([...documents, ...sets]);
    stopAtMistakes(report);
    if (sets.length === 0) throw new ConfigError([...report.notes, { path: "", message: NO_SETS }]);
    if (sets.length > LIMITS.pools)
      throw new UserError(
        `${sets.length} sets are too many for one deployment. The limit is ${LIMITS.pools}.`,
      );
    const pools = sets.map((set) => (set.kind === "legacy" ? legacyPool : scaleSetPool)(set, report));
    const config = configOf(pools, flags.cluster, redact, report);
    return { ok: true, config, notes: report.notes.map(redacted) };
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    const mistakes = error instanceof ConfigError ? error.mistakes : [{ path: "", message: error.message }];
    return { ok: false, mistakes: mistakes.map(redacted) };
  }
}

function stopAtMistakes({ mistakes }: Report): void {
  if (mistakes.length > 0) throw new ConfigError(mistakes);
}

function configOf(
  pools: readonly ImportedPool[],
  cluster: string | undefined,
  redact: Redact,
  report: Report,
): Mapping {
  keepSelectedLabels(pools, report);
  for (const pool of pools) {
    removeCredentials(pool, redact, report);
    fitAmong(pools, pool, report);
  }
  stopAtMistakes(report);

  const urls = new Set(pools.map(({ set }) => set.url));
  const entries = pools.map(({ set, keys, template }) => {
    const github = urls.size > 1 ? { url: set.url } : undefined;
    return [set.name, { github, namespace: set.namespace, ...keys, template: withoutBlanks(template) }];
  });
  const config = mapping(
    merged(undefined, { cluster, github: { url: pools[0]?.set.url }, pools: Object.fromEntries(entries) }),
  );
  const checked = check({ cluster: "unnamed", ...config }, configSchema, ([key, name, ...path]) => {
    const pool = key === "github" ? pools[0] : pools.find(({ set }) => set.name === name);
    const { file, line } =
      pool?.set.locate(key === "github" || path[0] === "github" ? ["githubConfigUrl"] : path) ?? {};
    return { file, line };
  });
  if (!checked.ok) throw new ConfigError(checked.mistakes);

  report.notes.push({ path: "allowPublicRepositories", message: PUBLIC_REPOSITORIES });
  if (cluster === undefined)
    report.notes.push({
      path: "cluster",
      message: "ARC's files do not name the EKS cluster. Add --cluster NAME, or write the key yourself.",
    });
  return config;
}

function fitAmong(pools: readonly ImportedPool[], pool: ImportedPool, report: Report): void {
  const { set, keys } = pool;
  const first = pools.find((other) => other.set.name.toLowerCase() === set.name.toLowerCase());
  if (first && first !== pool) {
    const { file, line } = first.set.locate([]);
    report.refuse(
      set,
      [],
      `${set.name} is also the name of the set at ${file}:${line}. Import them as two deployments, or rename one with --name ${set.id}=LABEL`,
    );
  }
  const neighbour = pools.find((other) => other !== pool && other.set.namespace === set.namespace);
  if (!neighbour || !String(keys.containerMode).startsWith("kubernetes")) return;
  keys.sharesNamespace = true;
  report.note(
    set,
    [],
    `warning: sharesNamespace is set, since ${neighbour.set.name} runs in the same namespace. Jobs of ${set.name} can read its Secrets.`,
  );
}
