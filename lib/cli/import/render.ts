/** With what may select the sets' pods or give rights to their accounts. */
const INSTALLED =
  "kubectl get autoscalingrunnersets,roles,rolebindings,clusterrolebindings,netpol,pdb -A -o yaml";

/** ARC's chart looks for its controller in the cluster, which `helm template` does only when told to. */
export const HELM_TEMPLATE = ["helm", "template", "--dry-run=server", "-n", "NAMESPACE", "NAME"] as const;

export const KUSTOMIZE_BUILD = ["kustomize", "build", "FOLDER"] as const;

/** What to do about an input that only another tool can make sense of. `render` is that tool's command. */
export function howToImport(render?: readonly string[]): string {
  const installed = `Import what is installed: ${INSTALLED} | rollcall import -`;
  return render
    ? `${installed} Or render it: ${render.map(shellWord).join(" ")} | rollcall import -`
    : installed;
}

export function shellWord(word: string): string {
  return /^[\w./=-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}
