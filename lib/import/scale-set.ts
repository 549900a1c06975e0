import { START_TIMEOUT } from "../config/pool-schema.ts";
import { DEFAULT_COMMAND, DEFAULT_IMAGE, selectsWindows } from "../config/template.ts";
import { dig, isMapping } from "../config/values.ts";
import { RUNNER_CONTAINER } from "../core/pool.ts";
import type { CompleteSet, ImportedPool } from "./arc-set.ts";
import { type Located, textAt } from "./documents.ts";
import { CREDENTIALS_ELSEWHERE, count, labelsOf, maximum } from "./fields.ts";
import { accountAnnotations, podMetadata } from "./metadata.ts";
import { modeOfRendered, modeOfValues } from "./modes.ts";
import { caOf, proxyOf } from "./network.ts";
import type { Report } from "./report.ts";
import { isBlank, list, type Mapping, mapping, merged, named, type Path, withoutBlanks } from "./tree.ts";

const CARRIED = [
  "githubConfigUrl",
  "runnerScaleSetName",
  "namespaceOverride",
  "runnerGroup",
  "minRunners",
  "maxRunners",
  "proxy",
  "githubServerTLS",
  "template",
  "enabled",
];
const CARRIED_VALUES = [
  ...CARRIED,
  "scaleSetLabels",
  "containerMode",
  "labels",
  "annotations",
  "resourceMeta",
];
const CARRIED_RENDERED = [...CARRIED, "runnerScaleSetLabels", "ephemeralRunnerMetadata"];
const JIT_CONFIG = "ACTIONS_RUNNER_INPUT_JITCONFIG";
const SPEC = ["template", "spec"];

export function scaleSetPool(set: CompleteSet, report: Report): ImportedPool {
  const isRendered = set.kind === "rendered";
  report.leftovers(set, [], isRendered ? CARRIED_RENDERED : CARRIED_VALUES, whyLeftOut);
  report.leftovers(set, ["template"], ["metadata", "spec"]);
  if (!isRendered) {
    report.leftovers(set, ["resourceMeta"], ["autoscalingRunnerSet", "ephemeralRunner"], (key) =>
      /^(noPermission|kubernetesMode)ServiceAccount$/.test(key)
        ? accountAnnotations(dig(set.value, "resourceMeta", key))
        : "Rollcall makes no such object.",
    );
  }

  const spec = podSpec(set, report);
  const mode = isRendered ? modeOfRendered(set, spec, report) : modeOfValues(set, spec, report);
  if (!isRendered && !spec.serviceAccountName) {
    spec.serviceAccountName = chartAccount(set.name, String(mode.containerMode).startsWith("kubernetes"));
    report.note(
      set,
      SPEC,
      `serviceAccountName is ${spec.serviceAccountName}, as ARC's chart named it. ${accountAnnotations(set.value)}`,
    );
  }
  const inherited: [Located, Path][] = isRendered
    ? [
        [set.object, ["metadata"]],
        [set, ["ephemeralRunnerMetadata"]],
      ]
    : [
        [set, []],
        [set, ["resourceMeta", "autoscalingRunnerSet"]],
        [set, ["resourceMeta", "ephemeralRunner"]],
      ];
  const keys = {
    source: "scale-set",
    adoptScaleSet: true,
    runnerGroup: textAt(set, "runnerGroup"),
    labels: labelsOf(set, [isRendered ? "runnerScaleSetLabels" : "scaleSetLabels"], [], report),
    minRunners: count(set, ["minRunners"], report) ?? 0,
    maxRunners: maximum(set, ["maxRunners"], report),
    ...withoutBlanks({
      ...mode,
      startTimeout: windowsTimeout(set, spec, report),
      proxy: proxyOf(set, report),
      ca: caOf(set, spec, report),
    }),
  };
  return { set, keys, template: { metadata: podMetadata(set, inherited, report), spec } };
}

function whyLeftOut(key: string): string | undefined {
  if (["githubConfigSecret", "keyVault", "vaultConfig"].includes(key)) return CREDENTIALS_ELSEWHERE;
  if (key === "listenerMetrics") return "Rollcall's metrics go to CloudWatch: see docs/migration.md.";
  if (/listener|controller/i.test(key)) return "Rollcall runs no listener or controller in the cluster.";
  return undefined;
}

function podSpec(set: CompleteSet, report: Report): Mapping {
  for (const path of [["template"], SPEC]) {
    const value = dig(set.value, ...path);
    if (!isBlank(value) && !isMapping(value))
      report.refuse(set, path, "must be a mapping of keys to values.");
  }
  const spec = mapping(merged(undefined, dig(set.value, ...SPEC)));
  spec.containers ??= [{ name: RUNNER_CONTAINER, image: DEFAULT_IMAGE, command: [DEFAULT_COMMAND] }];
  if (spec.restartPolicy !== undefined && spec.restartPolicy !== "Never") {
    delete spec.restartPolicy;
    report.note(
      set,
      [...SPEC, "restartPolicy"],
      "left out. A runner's registration works once, so its pod never restarts.",
    );
  }
  const runner = named(spec.containers, RUNNER_CONTAINER);
  const path = [...SPEC, "containers", list(spec.containers).indexOf(runner)];
  if (runner && runner.command === undefined)
    report.note(
      set,
      path,
      `warning: has no command, so ARC ran the image's entrypoint and Rollcall runs ${DEFAULT_COMMAND}. If they differ, write the command.`,
    );
  if (runner && named(runner.env, JIT_CONFIG)) {
    runner.env = list(runner.env).filter((each) => dig(each, "name") !== JIT_CONFIG);
    report.note(set, [...path, "env"], `${JIT_CONFIG} is left out, since Rollcall sets it.`);
  }
  return spec;
}

function chartAccount(name: string, isKubernetesMode: boolean): string {
  const fullName = `${name}-gha-rs`.slice(0, 63).replace(/-$/, "").replaceAll("_", "-");
  return `${fullName}-${isKubernetesMode ? "kube-mode" : "no-permission"}`;
}

/** ARC has no deadline, so nothing made a Windows pod say what it is. */
function windowsTimeout(set: CompleteSet, spec: Mapping, report: Report): string | undefined {
  const command = list(named(spec.containers, RUNNER_CONTAINER)?.command);
  const runsWindows = command.some((word) => /\.(cmd|exe|ps1|bat)\b/i.test(String(word)));
  if (!runsWindows || selectsWindows({ spec: { ...spec, containers: [] } })) return undefined;
  report.note(
    set,
    SPEC,
    `runs a Windows command but does not select kubernetes.io/os: windows, so startTimeout is set to Windows' ${START_TIMEOUT.windows}.`,
  );
  return START_TIMEOUT.windows;
}
