import { rootCertificates } from "node:tls";
import { parse } from "yaml";
import { parseConfigText } from "../../lib/config/load.ts";
import { resolveDeployment } from "../../lib/config/resolve.ts";
import { parseScenario } from "../../lib/sandbox/scenario/scenario.ts";
import { simulate } from "../../lib/sandbox/scenario/simulate.ts";

/** A fragment of a configuration gets those of these keys that it lacks. */
const REQUIRED = { github: "{ url: https://github.com/acme }", cluster: "ci", pools: "{ linux: {} }" };
/** A list of events is put into this scenario. */
const AROUND_EVENTS = { config: { pools: { linux: {}, other: { cluster: "east" } } }, duration: "20m" };
/** A real certificate takes the place of one that is cut short. */
const ELIDED_CERTIFICATE = /^( *)-----BEGIN CERTIFICATE-----\s+\.\.\.\s+-----END CERTIFICATE-----/gm;

/** Whatever does not show itself to be something else is held to be a configuration, so nothing is passed over. */
export function kindOf(text) {
  if (/^#.*\bHelm values\b/.test(text)) return "Helm values";
  const value = parse(text, { merge: true });
  if (Array.isArray(value)) return "events";
  if (value.apiVersion && value.kind) return "Kubernetes object";
  if (value.on && value.jobs) return "workflow";
  return value.config ? "scenario" : "configuration";
}

export async function checkYaml(text) {
  const kind = kindOf(text);
  if (kind === "configuration") resolveDeployment(parseConfigText(completed(text), "the block"));
  if (kind === "scenario") await play(text);
  if (kind === "events") await play(JSON.stringify({ ...AROUND_EVENTS, events: parse(text) }));
}

/** The shell that a workflow's steps run. */
export function scriptsOf(text) {
  if (kindOf(text) !== "workflow") return [];
  return Object.values(parse(text).jobs).flatMap(({ steps = [] }) => steps.flatMap(({ run }) => run ?? []));
}

function completed(text) {
  const written = parse(text);
  return [
    text.replace(ELIDED_CERTIFICATE, (_, indent) => rootCertificates[0].replace(/^/gm, indent)),
    ...Object.entries(REQUIRED).flatMap(([key, value]) => (key in written ? [] : `${key}: ${value}`)),
  ].join("\n");
}

async function play(text) {
  const { missed, errors } = await simulate(parseScenario(text, "the block"), 1);
  if (missed.length > 0) throw new Error(`Missed ${JSON.stringify(missed)}`);
  if (errors.invocations > 0) throw new Error(errors.messages.join("\n"));
}
