import { makesJobPods, type PodOptions } from "../../core/model/pod-options.ts";
import type { Container, PodTemplate } from "../../core/model/pool.ts";
import { accountOf, wantsToken } from "./accounts.ts";
import { type Addition, runnerOf, WORK_MOUNT, withAdditions } from "./additions.ts";
import { dindAddition } from "./dind.ts";
import { caAddition, proxyVariables } from "./pod-network.ts";

type Spec = PodTemplate["spec"];

export const JIT_KEY = "jitconfig";

/** The group `runner` in the runner's image. */
const RUNNER_GROUP = 1001;
const DEFAULT_CLAIM = { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "10Gi" } } };

/** A template's spec with all that the runner and the pool's options need. */
export function podSpec(spec: Spec, options: PodOptions, runnerName: string): Spec {
  const additions = [
    registration(runnerName),
    ...modeAdditions(runnerOf(spec), options),
    { env: proxyVariables(options) },
    options.ca ? caAddition(options.ca) : {},
  ];
  return {
    ...(!wantsToken(spec, options) && { automountServiceAccountToken: false }),
    ...withAdditions(spec, additions),
    ...(makesJobPods(options) && { serviceAccountName: accountOf(spec, options) }),
    // A new disk belongs to root, and the runner could not write to it.
    ...(options.containerMode === "kubernetes" && {
      securityContext: Object.assign({ fsGroup: RUNNER_GROUP }, spec.securityContext),
    }),
    restartPolicy: "Never",
  };
}

function registration(secretName: string): Addition {
  return {
    env: [
      {
        name: "ACTIONS_RUNNER_INPUT_JITCONFIG",
        valueFrom: { secretKeyRef: { name: secretName, key: JIT_KEY } },
      },
      // Without it, a runner that GitHub finds too old exits 0 like any other.
      { name: "ACTIONS_RUNNER_RETURN_VERSION_DEPRECATED_EXIT_CODE", value: "1" },
      // Without it, run.sh keeps SIGTERM from the runner, which is then killed with no word to GitHub.
      { name: "RUNNER_MANUALLY_TRAP_SIG", value: "1" },
    ],
  };
}

function modeAdditions(runner: Container, options: PodOptions): Addition[] {
  switch (options.containerMode) {
    case "dind":
      return [dindAddition(runner, options)];
    case "kubernetes":
      return [hooks("k8s"), workVolume(options.workVolumeClaim)];
    case "kubernetes-novolume":
      return [hooks("k8s-novolume"), { env: [{ name: "ACTIONS_RUNNER_IMAGE", value: runner.image }] }];
    case undefined:
      return [];
  }
}

function hooks(directory: string): Addition {
  return {
    env: [
      { name: "ACTIONS_RUNNER_CONTAINER_HOOKS", value: `/home/runner/${directory}/index.js` },
      { name: "ACTIONS_RUNNER_POD_NAME", valueFrom: { fieldRef: { fieldPath: "metadata.name" } } },
      // A job outside a container would hold the account's token.
      { name: "ACTIONS_RUNNER_REQUIRE_JOB_CONTAINER", value: "true" },
    ],
  };
}

function workVolume(claim: object | undefined): Addition {
  const volumeClaimTemplate = { spec: { ...DEFAULT_CLAIM, ...claim } };
  return { mounts: [WORK_MOUNT], volumes: [{ name: WORK_MOUNT.name, ephemeral: { volumeClaimTemplate } }] };
}
