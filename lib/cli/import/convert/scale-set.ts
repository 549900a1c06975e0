import { START_TIMEOUT } from "../../../config/pool-schema.ts";
import { DEFAULT_COMMAND, DEFAULT_IMAGE, selectsWindows } from "../../../config/template.ts";
import { dig, isMapping } from "../../../config/values.ts";
import { RUNNER_CONTAINER } from "../../../core/model/pool.ts";
import type { ImportedPool, PlacedSet } from "../arc-set.ts";
import { type Located, textAt } from "../documents.ts";
import { CHART_KEYS } from "../find/values.ts";
import { howToImport } from "../render.ts";
import type { Report } from "../report.ts";
import { isBlank, list, type Mapping, mapping, merged, named, type Path, withoutBlanks } from "../tree.ts";
import { accountAnnotations, nameChartAccount } from "./accounts.ts";
import { CREDENTIALS_ELSEWHERE, count, labelsOf, maximum } from "./fields.ts";
import { podMetadata } from "./metadata.ts";
import { modeOfRendered, modeOfValues } from "./modes.ts";
import { caOf, proxyOf } from "./network.ts";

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
const CARRIED_RENDERED = [
  ...CARRIED,
  "runnerScaleSetLabels",
  "ephemeralRunnerSetMetadata",
  "ephemeralRunnerMetadata",
];
const JIT_CONFIG = "ACTIONS_RUNNER_INPUT_JITCONFIG";
const STOCK_IMAGE = /^ghcr\.io\/actions\/actions-runner([:@]|$)/;
const SPEC = ["template", "spec"];

export function scaleSetPool(set: PlacedSet, report: Report): ImportedPool {
  const isRendered = set.kind === "rendered";
  report.leftovers(set, [], isRendered ? CARRIED_RENDERED : CARRIED_VALUES, (key) =>
    whyLeftOut(key, isRendered),
  );
  report.leftovers(set, ["template"], ["metadata", "spec"]);
  if (!isRendered) {
    report.leftovers(
      set,
      ["resourceMeta"],
      ["autoscalingRunnerSet", "ephemeralRunnerSet", "ephemeralRunner"],
      (key) =>
        /^(noPermission|kubernetesMode)ServiceAccount$/.test(key)
          ? accountAnnotations(dig(set.value, "resourceMeta", key))
          : "Rollcall makes no such object.",
    );
  }

  const spec = podSpec(set, report);
  const mode = isRendered ? modeOfRendered(set, spec, report) : modeOfValues(set, spec, report);
  if (!isRendered) nameChartAccount(set, spec, String(mode.containerMode).startsWith("kubernetes"), report);
  const inherited: [Located, Path][] = isRendered
    ? [
        [set.object, ["metadata"]],
        [set, ["ephemeralRunnerSetMetadata"]],
        [set, ["ephemeralRunnerMetadata"]],
      ]
    : [
        [set, []],
        [set, ["resourceMeta", "autoscalingRunnerSet"]],
        [set, ["resourceMeta", "ephemeralRunnerSet"]],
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

function whyLeftOut(key: string, isRendered: boolean): string | undefined {
  if (["githubConfigSecret", "keyVault", "vaultConfig"].includes(key)) return CREDENTIALS_ELSEWHERE;
  if (key === "listenerMetrics") return "Rollcall's metrics go to CloudWatch: see docs/migration.md.";
  if (/listener|controller/i.test(key)) return "Rollcall runs no listener or controller in the cluster.";
  if (isRendered || CHART_KEYS.includes(key)) return undefined;
  return `ARC's chart has no such key, and ignores it. Are these the values of another chart? ${howToImport()}`;
}

function podSpec(set: PlacedSet, report: Report): Mapping {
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
  // The stock image has no entrypoint, so nothing could have run without a command or arguments.
  if (runner && runner.command === undefined && (runner.args || !STOCK_IMAGE.test(String(runner.image)))) {
    runner.command = [];
    report.note(
      set,
      path,
      `has no command, so it gets command: [], which runs the image's entrypoint as ARC did. Without that key, Rollcall runs ${DEFAULT_COMMAND}.`,
    );
  } else if (runner && runner.command === undefined) {
    report.note(
      set,
      path,
      `warning: has no command, without which the stock image runs no runner. Rollcall runs ${DEFAULT_COMMAND}.`,
    );
  }
  if (runner && named(runner.env, JIT_CONFIG)) {
    runner.env = list(runner.env).filter((each) => dig(each, "name") !== JIT_CONFIG);
    report.note(set, [...path, "env"], `${JIT_CONFIG} is left out, since Rollcall sets it.`);
  }
  return spec;
}

/** ARC has no deadline, so nothing made a Windows pod say what it is. */
function windowsTimeout(set: PlacedSet, spec: Mapping, report: Report): string | undefined {
  const runner = named(spec.containers, RUNNER_CONTAINER);
  const command = [...list(runner?.command), ...list(runner?.args)];
  const runsWindows = command.some((word) => /\.(cmd|exe|ps1|bat)\b/i.test(String(word)));
  if (!runsWindows || selectsWindows({ spec: { ...spec, containers: [] } })) return undefined;
  report.note(
    set,
    SPEC,
    `runs a Windows command but does not select kubernetes.io/os: windows, so startTimeout is set to Windows' ${START_TIMEOUT.windows}.`,
  );
  return START_TIMEOUT.windows;
}
