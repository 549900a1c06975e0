import * as z from "zod";
import type { Kind } from "./objects.ts";
import { badRequest, undecodable } from "./refusals.ts";

const QUANTITY = /^([+-]?[0-9.]+)([eEinumkKMGTP]*[-+]?[0-9]*)$/;
const BAD_QUANTITY = `quantities must match the regular expression '${QUANTITY.source}'`;

/** Fields that are known by name, and stored without a look at their values. */
function opaque(names: string): Record<string, z.ZodOptional<z.ZodUnknown>> {
  return Object.fromEntries(names.split(/\s+/).map((name) => [name, z.unknown().optional()]));
}

const strings = z.record(z.string(), z.string());
const named = z.looseObject({ name: z.string() });
const quantities = z.record(z.string(), z.coerce.string().regex(QUANTITY, BAD_QUANTITY));

const metadata = z.strictObject({
  name: z.string().default(""),
  namespace: z.string().optional(),
  labels: strings.optional(),
  annotations: strings.optional(),
  ownerReferences: z
    .array(
      z.strictObject({
        apiVersion: z.string().default(""),
        kind: z.string().default(""),
        name: z.string().default(""),
        uid: z.string().default(""),
        controller: z.boolean().optional(),
        blockOwnerDeletion: z.boolean().optional(),
      }),
    )
    .optional(),
});

const variable = z.strictObject({ name: z.string(), value: z.string().optional(), ...opaque("valueFrom") });
const resources = z.strictObject({
  limits: quantities.optional(),
  requests: quantities.optional(),
  ...opaque("claims"),
});

const container = z.strictObject({
  name: z.string().default(""),
  image: z.string().optional(),
  env: z.array(variable).optional(),
  resources: resources.optional(),
  volumeMounts: z.array(named.extend({ mountPath: z.string() })).optional(),
  ...opaque(`args command envFrom imagePullPolicy lifecycle livenessProbe ports readinessProbe resizePolicy
    restartPolicy restartPolicyRules securityContext startupProbe stdin stdinOnce terminationMessagePath
    terminationMessagePolicy tty volumeDevices workingDir`),
});

const requirements = z
  .array(z.strictObject({ key: z.string(), operator: z.string(), values: z.array(z.string()).optional() }))
  .optional();
const nodeTerm = z.strictObject({ matchExpressions: requirements, matchFields: requirements });
const podTerm = z.looseObject({
  topologyKey: z.string(),
  namespaces: z.array(z.string()).optional(),
  labelSelector: z
    .strictObject({ matchLabels: strings.optional(), matchExpressions: requirements })
    .optional(),
});

function affinityOf<T>(required: z.ZodType<T>) {
  return z.strictObject({
    requiredDuringSchedulingIgnoredDuringExecution: required.optional(),
    ...opaque("preferredDuringSchedulingIgnoredDuringExecution"),
  });
}

const affinity = z.strictObject({
  nodeAffinity: affinityOf(z.strictObject({ nodeSelectorTerms: z.array(nodeTerm).min(1) })).optional(),
  podAffinity: affinityOf(z.array(podTerm)).optional(),
  podAntiAffinity: affinityOf(z.array(podTerm)).optional(),
});

const podSpec = z.strictObject({
  containers: z.array(container).default([]),
  initContainers: z.array(container).optional(),
  volumes: z.array(named).optional(),
  tolerations: z.array(z.looseObject({})).optional(),
  nodeSelector: strings.optional(),
  activeDeadlineSeconds: z.int().optional(),
  terminationGracePeriodSeconds: z.int().optional(),
  affinity: affinity.optional(),
  ...opaque(`automountServiceAccountToken dnsConfig dnsPolicy enableServiceLinks ephemeralContainers
    hostAliases hostIPC hostNetwork hostPID hostUsers hostname hostnameOverride imagePullSecrets nodeName os
    overhead preemptionPolicy priority priorityClassName readinessGates resourceClaims resources restartPolicy
    runtimeClassName schedulerName schedulingGates securityContext serviceAccount serviceAccountName
    setHostnameAsFQDN shareProcessNamespace subdomain topologySpreadConstraints`),
});

function objectOf(kind: Kind) {
  return z.strictObject({
    kind: z.literal(kind).optional(),
    apiVersion: z.literal("v1").optional(),
    metadata,
  });
}

/** A real server takes a field that is null for one that is not there. */
function withoutNulls(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withoutNulls);
  if (typeof value !== "object" || value === null) return value;
  const fields = Object.entries(value).filter(([, each]) => each !== null);
  return Object.fromEntries(fields.map(([name, each]) => [name, withoutNulls(each)]));
}

export const podBody = z.preprocess(withoutNulls, objectOf("Pod").extend({ spec: podSpec }));

export const secretBody = objectOf("Secret").extend({
  data: z.record(z.string(), z.base64("illegal base64 data")).optional(),
  stringData: strings.optional(),
  type: z.string().default("Opaque"),
  immutable: z.boolean().optional(),
});

export const configMapBody = objectOf("ConfigMap").extend({
  data: strings.optional(),
  immutable: z.boolean().optional(),
});

export const deleteBody = z.object({
  gracePeriodSeconds: z.int().min(0).optional(),
  preconditions: z.object({ uid: z.string().optional(), resourceVersion: z.string().optional() }).optional(),
  propagationPolicy: z.string().optional(),
  dryRun: z.array(z.string()).optional(),
});

const changes = z.record(z.string(), z.string().nullable()).optional();

export const patchBody = z.strictObject({
  metadata: z.strictObject({
    annotations: changes,
    labels: changes,
    uid: z.string().optional(),
    resourceVersion: z.string().optional(),
  }),
});

/** Unknown fields are always refused, as under `fieldValidation=Strict`. */
export function decode<T>(kind: Kind, schema: z.ZodType<T>, body: string | undefined): T {
  const result = schema.safeParse(parseJson(body ?? ""));
  if (result.success) return result.data;
  throw undecodable(kind, result.error.issues.map(describe).join(", "));
}

function parseJson(body: string): unknown {
  try {
    return JSON.parse(body);
  } catch (error) {
    throw badRequest(`the request's body is not JSON: ${String(error)}`);
  }
}

function describe(issue: z.core.$ZodIssue): string {
  if (issue.code === "invalid_format") return issue.message;
  if (issue.code !== "unrecognized_keys") return `${z.core.toDotPath(issue.path)}: ${issue.message}`;
  const fields = issue.keys.map((key) => `unknown field "${z.core.toDotPath([...issue.path, key])}"`);
  return `strict decoding error: ${fields.join(", ")}`;
}
