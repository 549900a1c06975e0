import { closest, distance } from "fastest-levenshtein";

const ARC_KEYS = new Map([
  ["githubConfigUrl", "Use github.url."],
  ["githubConfigSecret", "Remove it: Rollcall keeps GitHub credentials in Secrets Manager."],
  ["runnerScaleSetName", "Use that name as the pool's key under pools, or as its runsOn."],
  ["scaleSetLabels", "Use the pool's labels."],
  ["namespaceOverride", "Use namespace."],
  ["minReplicas", "Use the pool's minRunners."],
  ["maxReplicas", "Use the pool's maxRunners."],
  ["containerMode", "Set it on a pool, as containerMode: dind."],
  ["controllerServiceAccount", "Remove it: Rollcall runs no controller in the cluster."],
  ["listenerTemplate", "Remove it: Rollcall runs no listener pod."],
  ["listenerMetrics", "Remove it: Rollcall runs no listener pod."],
]);

/** The likely fix for a key that is not among `known`. */
export function unknownKeyHint(key: string, known: string[]): string {
  const fromArc = ARC_KEYS.get(key);
  if (fromArc !== undefined) return `It is ARC's. ${fromArc}`;
  if (known.length === 0) return "Remove it.";
  const folded = known.map((each) => each.toLowerCase());
  const typed = key.slice(0, 80).toLowerCase();
  const nearest = closest(typed, folded);
  const isNear =
    distance(typed, nearest) <= Math.max(2, nearest.length / 3) ||
    (typed.length >= 3 && nearest.startsWith(typed));
  return isNear
    ? `Did you mean ${known[folded.indexOf(nearest)]}?`
    : `Check its indentation. The keys here are ${known.join(", ")}.`;
}
