import * as z from "zod";
import {
  CONTAINER_MODES,
  type ContainerMode,
  DIND_CONTAINER,
  EXTERNALS_CONTAINER,
} from "../core/model/pod-options.ts";
import type { PodTemplate } from "../core/model/pool.ts";
import { applyPatch } from "./patch.ts";
import { selectsWindows, template } from "./template.ts";
import { dig, flag, section } from "./values.ts";

const mapping = z.record(z.string(), z.unknown());

export const containerModeFields = {
  containerMode: z
    .enum(CONTAINER_MODES)
    .optional()
    .describe(
      "How jobs [run containers](containers.md): `dind`, `kubernetes` or `kubernetes-novolume`. They cannot if unset.",
    ),
  dind: section(
    z.strictObject({
      image: z.string().min(1).optional().describe("Docker's image. `docker:dind` if unset."),
      args: z.array(z.string()).optional().describe("More arguments for `dockerd`, such as `--mtu=1400`."),
      resources: mapping.optional().describe("Its requests and limits."),
      env: z
        .array(z.looseObject({ name: z.string() }))
        .optional()
        .describe("More variables for `dockerd`."),
      volumeMounts: z
        .array(z.looseObject({ name: z.string(), mountPath: z.string() }))
        .optional()
        .describe("More mounts of the template's volumes, such as one at `/var/lib/docker`."),
    }),
  )
    .optional()
    .describe("Changes to the Docker sidecar of `dind`."),
  workVolumeClaim: mapping
    .optional()
    .describe(
      "The spec of each runner's work volume claim, in `kubernetes` mode. 10Gi of the default class if unset.",
    ),
  additionalRoleRules: z
    .array(z.looseObject({ verbs: z.array(z.string()).min(1) }))
    .optional()
    .describe("More RBAC rules for the runner's service account, in the `kubernetes` modes."),
  sharesNamespace: flag
    .default(false)
    .describe(
      "Lets a pool in a `kubernetes` mode share its namespace with others, whose Secrets its jobs can read.",
    ),
};

const MODES_OF_KEY = [
  ["dind", ["dind"]],
  ["workVolumeClaim", ["kubernetes"]],
  ["additionalRoleRules", ["kubernetes", "kubernetes-novolume"]],
] as const;

type ModeKeys = Partial<Record<(typeof MODES_OF_KEY)[number][0], unknown>> & {
  containerMode?: ContainerMode;
  template: PodTemplate;
  fallback?: { template: object };
};

/** For a pool whose template and fallback are sound. */
export function checkContainerMode(pool: ModeKeys, context: z.RefinementCtx): void {
  const { containerMode, fallback } = pool;
  const object = (key: string, message: string): void =>
    context.addIssue({ code: "custom", path: [key], message });
  for (const [key, modes] of MODES_OF_KEY) {
    if (pool[key] !== undefined && !modes.some((mode) => mode === containerMode))
      object(key, `goes with containerMode: ${modes.join(" or ")}. Set that, or remove this key.`);
  }
  if (containerMode === undefined) return;

  const patched = fallback && template.safeParse(applyPatch(pool.template, fallback.template)).data;
  const templates = patched ? [pool.template, patched] : [pool.template];
  if (templates.some(selectsWindows))
    object(
      "containerMode",
      `${containerMode} needs Linux, and the template is for Windows. Remove this key.`,
    );
  const taken = templates
    .flatMap(({ spec }) => [spec.containers, spec.initContainers].flat())
    .map((container) => dig(container, "name"))
    .find((name) => name === DIND_CONTAINER || name === EXTERNALS_CONTAINER);
  if (containerMode === "dind" && taken)
    object(
      "containerMode",
      `dind adds a container named ${taken}, and the template has one too. Remove that one and put any changes under dind, or remove this key.`,
    );
}
