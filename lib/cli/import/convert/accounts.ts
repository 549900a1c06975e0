import { isOursToCreate, wantsToken } from "../../../clients/kubernetes/accounts.ts";
import { dig } from "../../../config/values.ts";
import type { ImportedPool, PlacedSet } from "../arc-set.ts";
import { inside, itemsOf, kindOf, type Located, nameOf, namespaceOf, textAt } from "../documents.ts";
import type { Report } from "../report.ts";
import { type Mapping, mapping, text } from "../tree.ts";

const ROLE_ANNOTATION = "eks.amazonaws.com/role-arn";
/** Vault's agent signs in with the pod's token. */
const VAULT_AGENT = "vault.hashicorp.com/agent-inject";
const SPEC = ["template", "spec"];

/** What to say of a service account's metadata, which a pool has no key for. */
export function accountAnnotations(metadata: unknown): string | undefined {
  const annotations = mapping(dig(metadata, "annotations"));
  const own = Object.keys(annotations).filter(
    (key) => !/helm\.sh|kubectl\.kubernetes\.io|argocd\./.test(key),
  );
  const role = annotations[ROLE_ANNOTATION];
  if (own.length === 0) return undefined;
  const what = typeof role === "string" ? `${ROLE_ANNOTATION}=${role}` : own.join(", ");
  return `rollcall manifests prints the accounts that ARC's chart made, but not their annotations. If this one is made anew, annotate it again with ${what}`;
}

/** Names the account that ARC's chart made for a template with none. */
export function nameChartAccount(
  set: PlacedSet,
  spec: Mapping,
  isKubernetesMode: boolean,
  report: Report,
): void {
  if (spec.serviceAccountName) return;
  const fullName = `${set.name}-gha-rs`.slice(0, 63).replace(/-$/, "").replaceAll("_", "-");
  spec.serviceAccountName = `${fullName}-${isKubernetesMode ? "kube-mode" : "no-permission"}`;
  const annotations = accountAnnotations(set.value) ?? "rollcall manifests prints it, by name alone.";
  report.note(
    set,
    SPEC,
    `serviceAccountName is ${spec.serviceAccountName}, as ARC's chart named it. ${annotations}`,
  );
}

/** ARC mounted every account's API token. Rollcall leaves out that of an account with no rights. */
export function keepToken(
  { set, keys, template }: ImportedPool,
  documents: readonly Located[],
  report: Report,
): void {
  const { spec, metadata } = template;
  const account = text(spec.serviceAccountName);
  const isMadeByChart = Object.entries(mapping(dig(set.object?.value, "metadata", "annotations"))).some(
    ([key, value]) => key.startsWith("actions.github.com/cleanup-") && value === account,
  );
  if (account && isMadeByChart && !isOursToCreate(account, {}))
    report.note(
      set,
      SPEC,
      `warning: Helm deletes the account ${account} with its release, and rollcall manifests does not print it. Have Helm keep it: see docs/migration.md.`,
    );

  const hasHooks = String(keys.containerMode).startsWith("kubernetes");
  if (hasHooks || spec.automountServiceAccountToken !== undefined) return;
  if (wantsToken({ ...spec, containers: [] }, {})) return;
  const binding = documents.find((each) => binds(each, account ?? "default", set.namespace));
  const user = binding
    ? `the ${kindOf(binding)} ${nameOf(binding)} gives its account rights`
    : dig(metadata, "annotations", VAULT_AGENT) === "true" && "Vault's agent signs in with it";
  if (user) spec.automountServiceAccountToken = true;
  report.note(
    set,
    SPEC,
    user
      ? `automountServiceAccountToken is true, so that jobs keep their API token: ${user}.`
      : `ARC mounted the API token of the account ${account ?? "default"}, and Rollcall does not. If jobs use it, set automountServiceAccountToken: true in the template.`,
  );
}

/** A namespace that is not in the files could be any. */
function binds(binding: Located, account: string, namespace: string | undefined): boolean {
  if (!/^(Cluster)?RoleBinding$/.test(kindOf(binding) ?? "")) return false;
  const isHere = (other: string | undefined): boolean => !other || !namespace || other === namespace;
  return itemsOf(inside(binding, "subjects")).some((subject) => {
    const name = textAt(subject, "name") ?? "";
    if (kindOf(subject) === "ServiceAccount")
      return name === account && isHere(textAt(subject, "namespace") ?? namespaceOf(binding));
    const [, itsNamespace, user = account] = /^system:serviceaccounts?:([^:]+)(?::(.+))?$/.exec(name) ?? [];
    return itsNamespace !== undefined && isHere(itsNamespace) && user === account;
  });
}
