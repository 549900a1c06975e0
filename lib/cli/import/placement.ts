import { clusterName } from "../../config/clusters.ts";
import { isPoolName } from "../../config/pool-schema.ts";
import { scaleSetKey, scopeOf } from "../../core/model/scope.ts";
import { UserError } from "../../runtime/user-error.ts";
import type { CompleteSet, PlacedSet } from "./arc-set.ts";
import { fileOf, kindOf, nameOf, objectBeside, placeOf, textAt } from "./documents.ts";
import { USE_BASE } from "./find/values-files.ts";
import { howToImport, shellWord } from "./render.ts";
import type { Report } from "./report.ts";

type InCluster = CompleteSet & { cluster?: string };

/** What may tell sets of one name apart, the most telling first. */
const TRAITS: ((set: InCluster) => string | undefined)[] = [
  ({ url }) => scopeOf(url).name.split("/").at(-1),
  ({ url }) => scopeOf(url).name,
  ({ cluster }) => cluster,
  (set) => textAt(set, "runnerGroup"),
  ({ namespace }) => namespace,
];

/** Gives each set its cluster, and a pool's name that no other has. */
export function placeSets(
  sets: readonly CompleteSet[],
  flags: readonly string[],
  report: Report,
): PlacedSet[] {
  const placed = withClusters(sets, flags, report);
  for (const set of placed) refuseTwin(set, placed, report);
  const taken = new Set(placed.map(({ name }) => name.toLowerCase()));
  return placed.map((set) => {
    const namesakes = placed.filter(({ name }) => name.toLowerCase() === set.name.toLowerCase());
    if (namesakes.length === 1 && isPoolName(set.name)) return { ...set, pool: set.name };
    const trait = TRAITS.find((read) => new Set(namesakes.map(read)).size === namesakes.length);
    const stem = slug(`${set.name}-${(namesakes.length > 1 && trait?.(set)) || "pool"}`);
    let pool = stem;
    for (let number = 2; taken.has(pool.toLowerCase()); number++) pool = `${stem}-${number}`;
    taken.add(pool.toLowerCase());
    const why =
      namesakes.length > 1 ? `another set is named ${set.name} too` : `no pool can be named ${set.name}`;
    report.note(set, [], `became the pool ${pool}, since ${why}. Jobs ask for it as before.`);
    return { ...set, pool };
  });
}

function slug(name: string): string {
  return name
    .replace(/[^\w.-]+/g, "-")
    .slice(0, 59)
    .replace(/^[\W_]+|[\W_]+$/g, "");
}

/** `--cluster NAME` is for the sets that name no cluster, or for all if they name the same. */
function withClusters(sets: readonly CompleteSet[], flags: readonly string[], report: Report): InCluster[] {
  const plain = flags.findLast((flag) => !flag.includes("="));
  const chosen = new Map(
    flags
      .filter((flag) => flag.includes("="))
      .map((flag) => [flag.slice(0, flag.lastIndexOf("=")), flag.slice(flag.lastIndexOf("=") + 1)]),
  );
  const namesOf = (set: CompleteSet): string[] =>
    [set.id, set.destination ?? [], fileOf(set.object ?? set)].flat();
  for (const which of chosen.keys()) {
    if (!sets.some((set) => namesOf(set).includes(which)))
      throw new UserError(
        `--cluster: ${which} is no set, destination or file. The sets are: ${sets.map(({ id }) => id).join(", ")}.`,
      );
  }

  const areApart = new Set(sets.map(({ destination }) => destination)).size > 1;
  const [shared] = areApart ? [] : sets.map(({ destination }) => destination);
  if (plain && shared && shared !== plain && chosen.size === 0)
    report.notes.push({
      path: "--cluster",
      message: `${plain} is taken to be ${shared}, where the sets are installed.`,
    });
  const said = new Set<string>();
  return sets.map((set) => {
    const { destination } = set;
    const byFlag = namesOf(set)
      .map((name) => chosen.get(name))
      .find(Boolean);
    if (byFlag || destination === undefined || (!areApart && plain))
      return { ...set, cluster: byFlag ?? plain };
    const isName = clusterName.safeParse(destination).success;
    const flag = `--cluster ${shellWord(`${destination}=NAME`)}`;
    if (!said.has(destination) && isName)
      report.note(
        set,
        [],
        `warning: stays on ${destination}, which is taken for the cluster's name in EKS. If that differs, add ${flag}`,
      );
    else if (!said.has(destination) && areApart)
      report.refuse(
        set,
        [],
        `is installed on ${destination}, and other sets are not. Name that cluster: ${flag}`,
      );
    said.add(destination);
    return { ...set, cluster: isName ? destination : undefined };
  });
}

/** Two that could not both be installed are one set, in layers or variants, or are in clusters that the files do not name. */
function refuseTwin(set: InCluster, all: readonly InCluster[], report: Report): void {
  const earlier = all.slice(0, all.indexOf(set));
  const onGitHub = (each: InCluster): string | undefined =>
    each.kind === "legacy" ? undefined : scaleSetKey(each.url, textAt(each, "runnerGroup"), each.name);
  const sameSet = earlier.find((other) => onGitHub(set) && onGitHub(other) === onGitHub(set));
  const sameObject = earlier.find((other) => other.cluster === set.cluster && isSameObject(set, other));
  if (sameObject)
    report.cannotApply(
      set,
      [],
      `has the name and namespace of ${placeOf(sameObject)}, so it is a patch or a variant, or is in another cluster. For another cluster, add --cluster ${set.id}=NAME.`,
    );
  else if (sameSet)
    report.refuse(
      set,
      [],
      `is the same scale set as ${placeOf(sameSet)}: ${set.name}, in one scope and runner group. ${set.object ? `Give only one of the two. ${howToImport()}` : USE_BASE}`,
    );
}

function isSameObject({ object: one }: InCluster, { object: other }: InCluster): boolean {
  if (!one || !other || one === other) return false;
  return objectBeside(one, [other], kindOf(one) ?? "", nameOf(one)) !== undefined;
}
