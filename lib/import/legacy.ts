import { DEFAULT_COMMAND, DEFAULT_IMAGE, selectsWindows } from "../config/template.ts";
import { dig } from "../config/values.ts";
import { RUNNER_CONTAINER } from "../core/pool.ts";
import { AUTOSCALER, type CompleteSet, type ImportedPool } from "./arc-set.ts";
import { scalingOf } from "./autoscaler.ts";
import { textAt } from "./documents.ts";
import { CREDENTIALS_ELSEWHERE, labelsOf } from "./fields.ts";
import { podMetadata } from "./metadata.ts";
import type { Report } from "./report.ts";
import { isBlank, list, type Mapping, mapping, merged, named, text, withoutBlanks } from "./tree.ts";

const SPEC = ["template", "spec"];
const POD_KEYS = [
  "affinity",
  "automountServiceAccountToken",
  "dnsConfig",
  "dnsPolicy",
  "enableServiceLinks",
  "hostAliases",
  "imagePullSecrets",
  "initContainers",
  "nodeSelector",
  "priorityClassName",
  "runtimeClassName",
  "securityContext",
  "serviceAccountName",
  "terminationGracePeriodSeconds",
  "tolerations",
  "topologySpreadConstraints",
  "volumes",
];
const OTHER_KEYS = [
  "repository",
  "organization",
  "enterprise",
  "group",
  "labels",
  "image",
  "imagePullPolicy",
  "env",
  "envFrom",
  "resources",
  "volumeMounts",
  "containers",
  "sidecarContainers",
  "dockerEnabled",
  "dockerdWithinRunnerContainer",
];
const DOCKERD_KEYS = ["dockerMTU", "dockerRegistryMirror"];
const KEYS_OF_DOCKER = {
  sidecar: [...DOCKERD_KEYS, "dockerdContainerResources"],
  inRunner: DOCKERD_KEYS,
  hooks: ["containerMode", "workVolumeClaimTemplate"],
  none: [],
};
type Docker = keyof typeof KEYS_OF_DOCKER;

const WHY_LEFT_OUT = new Map([
  ["githubAPICredentialsFrom", CREDENTIALS_ELSEWHERE],
  ["ephemeral", "Every runner takes one job and is then replaced."],
  ["workDir", "Jobs run in /home/runner/_work."],
]);

export function legacyPool(set: CompleteSet, report: Report): ImportedPool {
  const old = mapping(merged(undefined, dig(set.value, ...SPEC)));
  const docker = dockerOf(old);
  report.leftovers(
    set,
    [],
    [
      "template",
      "replicas",
      "githubConfigUrl",
      "runnerScaleSetName",
      "namespaceOverride",
      "enabled",
      AUTOSCALER,
    ],
  );
  report.leftovers(set, ["template"], ["metadata", "spec"]);
  report.leftovers(set, SPEC, [...POD_KEYS, ...OTHER_KEYS, ...KEYS_OF_DOCKER[docker]], (key) =>
    WHY_LEFT_OUT.get(key),
  );

  const pod = withoutBlanks(Object.fromEntries(POD_KEYS.map((key) => [key, old[key]])));
  const others = list(old.containers).filter(
    (each) => ![RUNNER_CONTAINER, "docker"].includes(String(dig(each, "name"))),
  );
  const spec = {
    ...pod,
    containers: [runnerOf(set, old, docker, report), ...others, ...list(old.sidecarContainers)],
  };
  const os = selectsWindows({ spec: { ...pod, containers: [] } }) ? "windows" : "linux";
  const implicit = ["self-hosted", os, architecture(old)];
  report.note(
    set,
    [...SPEC, "labels"],
    `${implicit.join(", ")} are written out, since legacy runners had them unasked. Check the last two against your nodes. The pool's name, ${set.name}, is a label too.`,
  );
  const keys = {
    runnerGroup: textAt(set, ...SPEC, "group"),
    labels: labelsOf(set, [...SPEC, "labels"], implicit, report),
    ...scalingOf(set, report),
    ...withoutBlanks(modeOf(set, old, docker, report)),
  };
  return { set, keys, template: { metadata: podMetadata(set, [], report), spec } };
}

function dockerOf(old: Mapping): Docker {
  if (old.containerMode === "kubernetes") return "hooks";
  if (String(old.dockerdWithinRunnerContainer) === "true") return "inRunner";
  return String(old.dockerEnabled) === "false" ? "none" : "sidecar";
}

function architecture(old: Mapping): string {
  const selected = [dig(old, "nodeSelector", "kubernetes.io/arch"), ...list(old.labels)];
  const required = dig(old, "affinity", "nodeAffinity", "requiredDuringSchedulingIgnoredDuringExecution");
  const matches = list(dig(required, "nodeSelectorTerms")).flatMap((term) =>
    list(dig(term, "matchExpressions")),
  );
  const byAffinity = matches
    .filter((match) => dig(match, "operator") === "In")
    .map((match) => dig(match, "values"));
  return [...selected, ...byAffinity].some((each) => String(each).toLowerCase() === "arm64")
    ? "arm64"
    : "x64";
}

function runnerOf(set: CompleteSet, old: Mapping, docker: Docker, report: Report): Mapping {
  const own = withoutBlanks(named(old.containers, RUNNER_CONTAINER) ?? {});
  const { imagePullPolicy, env, envFrom } = old;
  for (const key of ["imagePullPolicy", "env", "envFrom"].filter(
    (each) => each in own && !isBlank(old[each]),
  )) {
    report.note(set, [...SPEC, key], "left out. The runner container's own won in ARC too.");
  }
  const image = text(old.image) ?? text(own.image);
  report.note(
    set,
    [...SPEC, "image"],
    image
      ? `warning: Rollcall starts ${DEFAULT_COMMAND}, which the legacy runner image does not have. If this image is built on that one, rebuild it on ${DEFAULT_IMAGE}.`
      : `the legacy controller's default image is replaced by ${DEFAULT_IMAGE}, which has fewer tools.`,
  );
  const runner = withoutBlanks({
    name: RUNNER_CONTAINER,
    ...{ imagePullPolicy, env, envFrom, ...own },
    image: image ?? DEFAULT_IMAGE,
    resources: { ...mapping(old.resources), ...mapping(own.resources) },
    volumeMounts: [...list(own.volumeMounts), ...list(old.volumeMounts)],
  });
  if (docker !== "inRunner") return runner;

  report.note(
    set,
    [...SPEC, "dockerdWithinRunnerContainer"],
    "the runner container is privileged, as before, and starts dockerd by its command, in place of the legacy entrypoint.",
  );
  const wait = { name: "RUNNER_WAIT_FOR_DOCKER_IN_SECONDS", value: "120" };
  return {
    name: RUNNER_CONTAINER,
    command: [
      "/bin/bash",
      "-c",
      `sudo dockerd "$@" & exec ${DEFAULT_COMMAND}`,
      "bash",
      ...dockerdArguments(old),
    ],
    ...runner,
    env: named(runner.env, wait.name) ? runner.env : [...list(runner.env), wait],
    securityContext: { ...mapping(runner.securityContext), privileged: true },
  };
}

function modeOf(set: CompleteSet, old: Mapping, docker: Docker, report: Report): Mapping {
  const sidecar = named(old.containers, "docker");
  const path = [...SPEC, "containers", list(old.containers).indexOf(sidecar)];
  const carried = docker === "sidecar" ? ["name", "image", "args", "resources"] : [];
  if (sidecar)
    report.leftovers(
      set,
      path,
      carried,
      () => "Only the image, args and resources of a dind sidecar can be set.",
    );
  if (docker === "hooks")
    return { containerMode: "kubernetes", workVolumeClaim: old.workVolumeClaimTemplate };
  if (docker !== "sidecar") return {};

  report.note(
    set,
    SPEC,
    "the Docker sidecar, which legacy runners have by default, became containerMode: dind.",
  );
  const resources = { ...mapping(old.dockerdContainerResources), ...mapping(sidecar?.resources) };
  const args = [...list(sidecar?.args), ...dockerdArguments(old)];
  return { containerMode: "dind", dind: withoutBlanks({ image: sidecar?.image, args, resources }) };
}

function dockerdArguments({ dockerMTU, dockerRegistryMirror }: Mapping): string[] {
  const options = withoutBlanks({ mtu: text(dockerMTU), "registry-mirror": text(dockerRegistryMirror) });
  return Object.entries(options).map(([option, value]) => `--${option}=${value}`);
}
