import type { ObjectStore } from "./object-store.ts";
import { JIT_CONFIG_VARIABLE, type Pod } from "./objects.ts";
import { runnerContainer } from "./pod-status.ts";
import { missingVolume } from "./stalls.ts";
import type { Stall } from "./state.ts";

export type ContainerConfig =
  | { kind: "complete"; jitConfig: string | undefined }
  | { kind: "volume-missing"; stall: Stall }
  | { kind: "env-missing"; message: string };

/** Looks up the Secrets that the runner's container needs before it can be made. */
export function containerConfig(store: ObjectStore, { metadata, spec }: Pod): ContainerConfig {
  const secretNamed = (name = "") => store.get("Secret", metadata.namespace, name);
  for (const { name, secret } of spec.volumes ?? []) {
    if (!secret || secret.optional || secretNamed(secret.secretName)) continue;
    return { kind: "volume-missing", stall: missingVolume(name, "secret", secret.secretName ?? "") };
  }
  let jitConfig: string | undefined;
  for (const { name, value, valueFrom } of runnerContainer(spec)?.env ?? []) {
    const reference = valueFrom?.secretKeyRef;
    const secret = reference && secretNamed(reference.name);
    const encoded = reference && secret?.data[reference.key];
    if (reference && !reference.optional && encoded === undefined) {
      const message = secret
        ? `couldn't find key ${reference.key} in Secret ${metadata.namespace}/${reference.name}`
        : `secret "${reference.name}" not found`;
      return { kind: "env-missing", message };
    }
    if (name === JIT_CONFIG_VARIABLE) jitConfig = encoded ? Buffer.from(encoded, "base64").toString() : value;
  }
  return { kind: "complete", jitConfig };
}
