import { readFileSync } from "node:fs";
import { stringify } from "yaml";
import { importArc } from "../../../lib/cli/import/import.ts";
import { printableYaml } from "../../../lib/cli/io/yaml.ts";
import { parseConfigText } from "../../../lib/config/load.ts";
import { formatMistake } from "../../../lib/config/mistakes.ts";

export const fixture = (name) => ({ name, text: readFileSync(`test/fixtures/arc/${name}`, "utf8") });
export const file = (...documents) => ({
  name: "in.yaml",
  text: documents.map((each) => stringify(each)).join("---\n"),
});
export const fileAt = (name, ...documents) => ({ ...file(...documents), name });
export const inFolder = (files) => files.map((each) => ({ ...each, inFolder: true }));
export const object = (kind, name, fields, namespace = "ci") => ({
  kind,
  metadata: { name, namespace },
  ...fields,
});
export const helmRelease = (spec = {}, name = "linux") =>
  object("HelmRelease", name, {
    spec: {
      chart: { spec: { chart: "gha-runner-scale-set" } },
      values: values({ runnerScaleSetName: name }),
      ...spec,
    },
  });
export const application = (name, source, destination = {}) =>
  object("Application", name, { spec: { source, destination } }, "argocd");
export const values = (more) => ({
  githubConfigUrl: "https://github.com/acme",
  runnerScaleSetName: "linux",
  ...more,
});
export const pod = (runner, spec = {}) => ({
  spec: { containers: [{ name: "runner", image: "acme/runner", command: ["run"], ...runner }], ...spec },
});
export const runnerOf = (pool) => pool.template.spec.containers.find(({ name }) => name === "runner");

/** What is printed, and what `validate` makes of it. */
export function imported(files, flags = {}, bases = []) {
  const result = importArc([files].flat(), { cluster: ["ci"], ...flags }, bases);
  if (!result.ok) throw new Error(result.mistakes.map(formatMistake).join("\n"));
  const printed = printableYaml(result.config);
  const { pools } = parseConfigText(printed, "rollcall.yaml");
  const written = JSON.parse(JSON.stringify(result.config.pools));
  return {
    printed,
    pools,
    written,
    pool: written[Object.keys(written)[0] ?? ""],
    notes: result.notes.map(formatMistake).join("\n"),
  };
}

export function refusal(files, flags = {}) {
  const result = importArc([files].flat(), flags);
  if (result.ok) throw new Error("the import was not refused");
  return result.mistakes.map(formatMistake).join("\n");
}
