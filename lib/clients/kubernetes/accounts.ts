import { makesJobPods, type PodOptions } from "../../core/model/pod-options.ts";
import type { PodTemplate } from "../../core/model/pool.ts";

type Spec = PodTemplate["spec"];

// How the names end of the accounts that ARC's chart makes. IAM roles are bound to them, so they are kept.
const NO_PERMISSION = "-gha-rs-no-permission";
const KUBE_MODE = "-gha-rs-kube-mode";

/** The service account that a pod runs as. The namespace's default when undefined. */
export function accountOf(spec: Spec, options: PodOptions): string | undefined {
  const named = spec.serviceAccountName || spec.serviceAccount;
  return typeof named === "string" && named !== "" ? named : options.hooksAccount;
}

/** Any other account is the user's own to create. */
export function isOursToCreate(account: string, options: PodOptions): boolean {
  return account === options.hooksAccount || account.endsWith(NO_PERMISSION) || account.endsWith(KUBE_MODE);
}

/** Naming an account is how a template asks for its API token, unless that account is meant to have no rights. */
export function wantsToken(spec: Spec, options: PodOptions): boolean {
  return makesJobPods(options) || accountOf(spec, options)?.endsWith(NO_PERMISSION) === false;
}
