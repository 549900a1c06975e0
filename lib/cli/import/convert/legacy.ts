import { DEFAULT_COMMAND, DEFAULT_IMAGE } from "../../../config/template.ts";
import { dig } from "../../../config/values.ts";
import { RUNNER_CONTAINER } from "../../../core/model/pool.ts";
import { AUTOSCALER, type ImportedPool, type PlacedSet } from "../arc-set.ts";
import { setFlag } from "../assignments.ts";
import { textAt } from "../documents.ts";
import type { Report } from "../report.ts";
import {
  isBlank,
  list,
  type Mapping,
  mapping,
  mappings,
  merged,
  named,
  text,
  withoutBlanks,
} from "../tree.ts";
import { scalingOf } from "./autoscaler.ts";
import { CREDENTIALS_ELSEWHERE, labelsOf } from "./fields.ts";
import { moveMounts } from "./legacy-mounts.ts";
import { architecture, isWindows } from "./legacy-platform.ts";
import { podMetadata } from "./metadata.ts";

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
];
const DOCKERD_KEYS = ["dockerMTU", "dockerRegistryMirror"];
const KEYS_OF_DOCKER = {
  sidecar: [
    ...DOCKERD_KEYS,
    "dockerdWithinRunnerContainer",
    "dockerdContainerResources",
    "dockerEnv",
    "dockerVolumeMounts",
  ],
  inRunner: [...DOCKERD_KEYS, "dockerdWithinRunnerContainer"],
  hooks: ["containerMode", "workVolumeClaimTemplate"],
  none: [],
};
type Docker = keyof typeof KEYS_OF_DOCKER;

const WHY_LEFT_OUT = new Map([
  ["githubAPICredentialsFrom", CREDENTIALS_ELSEWHERE],
  ["ephemeral", "Every runner takes one job and is then replaced."],
  ["dockerdWithinRunnerContainer", "This pod runs no Docker."],
  ["workDir", "Jobs run in /home/runner/_work."],
]);

export function legacyPool(set: PlacedSet, report: Report): ImportedPool {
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

  const runner = runnerOf(set, old, docker, report);
  const { dind, ...mode } = modeOf(set, old, docker, report);
  const others = [...mappings(old.containers), ...mappings(old.sidecarContainers)].filter(
    ({ name }) => name !== RUNNER_CONTAINER && name !== "docker",
  );
  const mounters = [runner, ...others, ...mappings(old.initContainers), { name: "docker", ...mapping(dind) }];
  if (isWindows(old)) askForCommand(set, old, runner, report);
  else moveMounts(set, old, mounters, report);
  const pod = withoutBlanks(Object.fromEntries(POD_KEYS.map((key) => [key, old[key]])));
  const spec = { ...pod, containers: [runner, ...others] };
  const implicit = ["self-hosted", isWindows(old) ? "windows" : "linux", architecture(set, old, report)];
  report.note(
    set,
    [...SPEC, "labels"],
    `${implicit.join(", ")} are written out, since legacy runners had them unasked. Check the last two against your nodes. The pool's name, ${set.pool}, is a label too.`,
  );
  const keys = {
    runnerGroup: textAt(set, ...SPEC, "group"),
    labels: labelsOf(set, [...SPEC, "labels"], implicit, report),
    ...scalingOf(set, report),
    ...withoutBlanks({ ...mode, dind }),
  };
  return { set, keys, template: { metadata: podMetadata(set, [], report), spec } };
}

function dockerOf(old: Mapping): Docker {
  // Windows has no privileged containers. Its users set dockerdWithinRunnerContainer only to get no sidecar.
  if (isWindows(old)) return "none";
  if (old.containerMode === "kubernetes") return "hooks";
  if (String(old.dockerdWithinRunnerContainer) === "true") return "inRunner";
  return String(old.dockerEnabled) === "false" ? "none" : "sidecar";
}

function askForCommand(set: PlacedSet, old: Mapping, runner: Mapping, report: Report): void {
  if (runner.command !== undefined) return;
  const index = mappings(old.containers).findIndex(({ name }) => name === RUNNER_CONTAINER);
  const path = [...SPEC, "containers", index < 0 ? list(old.containers).length : index];
  const flags = [
    setFlag([set.id, ...path, "name"], RUNNER_CONTAINER),
    setFlag([set.id, ...path, "command"], "{cmd,/c,C:/actions-runner/run.cmd}"),
  ];
  report.refuse(
    set,
    SPEC,
    `runs on Windows, where its image's entrypoint registered the runner. Rollcall needs the command that starts run.cmd in the image. Add it like this: ${flags.join(" ")}`,
  );
}

function runnerOf(set: PlacedSet, old: Mapping, docker: Docker, report: Report): Mapping {
  const own = withoutBlanks(named(old.containers, RUNNER_CONTAINER) ?? {});
  const { imagePullPolicy, env, envFrom } = old;
  for (const key of ["imagePullPolicy", "env", "envFrom"].filter(
    (each) => each in own && !isBlank(old[each]),
  )) {
    report.note(set, [...SPEC, key], "left out. The runner container's own won in ARC too.");
  }
  const image = text(old.image) ?? text(own.image);
  if (!isWindows(old))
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

function modeOf(set: PlacedSet, old: Mapping, docker: Docker, report: Report): Mapping {
  const sidecar = named(old.containers, "docker");
  const path = [...SPEC, "containers", list(old.containers).indexOf(sidecar)];
  const carried = docker === "sidecar" ? ["name", "image", "args", "resources", "env", "volumeMounts"] : [];
  if (sidecar)
    report.leftovers(
      set,
      path,
      carried,
      () => "Only the image, args, resources, env and volumeMounts of a dind sidecar can be set.",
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
  const env = isBlank(sidecar?.env) ? old.dockerEnv : sidecar?.env;
  const volumeMounts = isBlank(sidecar?.volumeMounts) ? old.dockerVolumeMounts : sidecar?.volumeMounts;
  return {
    containerMode: "dind",
    dind: withoutBlanks({ image: sidecar?.image, args, resources, env, volumeMounts }),
  };
}

function dockerdArguments({ dockerMTU, dockerRegistryMirror }: Mapping): string[] {
  const options = withoutBlanks({ mtu: text(dockerMTU), "registry-mirror": text(dockerRegistryMirror) });
  return Object.entries(options).map(([option, value]) => `--${option}=${value}`);
}
