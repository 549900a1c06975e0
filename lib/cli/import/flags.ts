import { github } from "../../config/github-url.ts";
import { dig } from "../../config/values.ts";
import { UserError } from "../../runtime/user-error.ts";
import type { ArcSet, CompleteSet } from "./arc-set.ts";
import { assigned, parseAssignments, setFlag } from "./assignments.ts";
import { textAt } from "./documents.ts";
import { USE_BASE } from "./find/values-files.ts";
import { askForValues, isPlaceholder } from "./missing.ts";
import type { Report } from "./report.ts";
import { at, type Path } from "./tree.ts";

export interface Flags {
  name?: string[];
  url?: string;
  namespace?: string;
  cluster?: string[];
  set?: string[];
}

/** `id` is what a flag calls the set, and `given` are the paths that --set filled. */
type Addressed = { set: ArcSet; id: string; given: Path[] };

const HOST_ONLY = /^https?:\/\/[^/]+\/?$/;
const LEGACY_SCOPES = [
  ["repository", ""],
  ["organization", ""],
  ["enterprise", "enterprises/"],
] as const;

/** Applies the flags, and asks for all that is still missing. */
export function completeSets(found: readonly ArcSet[], flags: Flags, report: Report): CompleteSet[] {
  const sets = withAssignments(found, flags.set ?? []).filter(({ set, id }) => {
    if (String(dig(set.value, "enabled")) !== "false") return true;
    report.note(
      set,
      ["enabled"],
      `${id} is switched off and left out. To import it, add ${setFlag([id, "enabled"], "true")}`,
    );
    return false;
  });
  const isAlone = sets.length === 1;
  const names = namesByFlag(sets, flags.name ?? []);
  const host = flags.url !== undefined && HOST_ONLY.test(flags.url) ? flags.url : undefined;
  for (const [flag, read, key] of [
    ["url", urlOf, "githubConfigUrl"],
    ["namespace", namespaceIn, "namespaceOverride"],
  ] as const) {
    const isUsed =
      isAlone || sets.some(({ set }) => !read(set) || (flag === "url" && host && set.kind === "legacy"));
    if (flags[flag] === undefined || isUsed || sets.length === 0) continue;
    report.notes.push({
      path: `--${flag}`,
      message: `not used, since every set has its own. To replace those, use --set ${key}=VALUE`,
    });
  }

  return sets.flatMap(({ set, id, given }) => {
    const choose = (
      what: string,
      own: string | undefined,
      flag: string | undefined,
      wins: boolean,
    ): string | undefined => {
      if (own === undefined || flag === undefined || !wins) return own ?? flag;
      if (own !== flag) report.note(set, [], `--${what} replaces the file's ${what}, ${own}.`);
      return flag;
    };
    const name = choose("name", nameIn(set), names.get(id), true);
    const isHosted = set.kind === "legacy" && host !== undefined;
    const url = isHosted ? urlOf(set, host) : choose("url", urlOf(set), flags.url, isAlone);
    const namespace = choose("namespace", namespaceIn(set), flags.namespace, isAlone);

    const subject = isAlone ? "the set" : id;
    const layering = isAlone || set.object || set.alias ? "" : ` ${USE_BASE} Otherwise:`;
    if (!name)
      report.refuse(
        set,
        [],
        `the name of ${subject}, which is its runs-on label, is not in the file.${layering} Add --name ${isAlone ? "" : `${id}=`}LABEL`,
      );
    if (!url)
      report.refuse(
        set,
        [],
        `the GitHub URL of ${subject} is not in the file.${layering} Add --url URL${isAlone ? "" : `, or ${setFlag([id, "githubConfigUrl"], "URL")}`}`,
      );
    if (!namespace)
      report.note(
        set,
        [],
        `the namespace of ${name ?? subject} is not in the file, so it takes Rollcall's default. IAM roles, Secrets and volumes are bound to the old one: keep it with --namespace NAME`,
      );
    if (set.kind === "legacy" && flags.url === undefined && !textAt(set, "githubConfigUrl"))
      report.note(
        set,
        ["template", "spec"],
        "taken to be on github.com. For another host, add --url https://HOST",
      );
    askForValues(set, isAlone ? [] : [id], given, report);
    return name && url
      ? [{ ...set, id, name, url: github.safeParse({ url }).data?.url ?? url, namespace }]
      : [];
  });
}

function withAssignments(sets: readonly ArcSet[], flags: readonly string[]): Addressed[] {
  const wishes = sets.map((set) => set.alias ?? nameIn(set) ?? "");
  const ids = wishes.map((wish, index) => {
    const isKey = sets.some(({ value }) => at(value, [wish]) !== undefined);
    const isUsable =
      /^(?!set\d+$)[\w.-]+$/.test(wish) && wishes.indexOf(wish) === wishes.lastIndexOf(wish) && !isKey;
    return isUsable ? wish : `set${index + 1}`;
  });
  const assignments = flags.flatMap(parseAssignments);
  return sets.map((set, index) => {
    const id = ids[index] ?? "";
    const own = assignments.flatMap(({ path, value }) => {
      const [first, ...rest] = path;
      if (rest.length === 0 || !ids.includes(String(first))) return [{ path, value }];
      return first === id ? [{ path: rest, value }] : [];
    });
    return {
      set: { ...set, value: own.reduce(assigned, set.value) },
      id,
      given: own.map(({ path }) => path),
    };
  });
}

/** `SET=LABEL` names that set. Plain labels go to the only set, or in order to those without a name. */
function namesByFlag(sets: readonly Addressed[], flags: readonly string[]): Map<string, string> {
  const names = new Map<string, string>();
  const ids = sets.map(({ id }) => id);
  const choices = `Use --name SET=LABEL, where SET is one of: ${ids.join(", ")}.`;
  for (const flag of flags.filter((each) => each.includes("="))) {
    const id = flag.slice(0, flag.indexOf("="));
    if (!ids.includes(id)) throw new UserError(`--name: there is no set ${id}. ${choices}`);
    names.set(id, flag.slice(id.length + 1));
  }
  const open = sets.filter(({ set, id }) => !names.has(id) && (sets.length === 1 || !nameIn(set)));
  for (const label of flags.filter((each) => !each.includes("="))) {
    const next = open.shift();
    if (!next) throw new UserError(`--name ${label}: every set already has a name. ${choices}`);
    names.set(next.id, label);
  }
  return names;
}

function known(value: string | undefined): string | undefined {
  return value === undefined || isPlaceholder(value) ? undefined : value;
}

function nameIn(set: ArcSet): string | undefined {
  return known(textAt(set, "runnerScaleSetName") ?? set.name);
}

function namespaceIn(set: ArcSet): string | undefined {
  return known(textAt(set, "namespaceOverride") ?? set.namespace);
}

function urlOf(set: ArcSet, host = "https://github.com"): string | undefined {
  const [legacy] = LEGACY_SCOPES.flatMap(([key, prefix]) => {
    const scope = set.kind === "legacy" ? textAt(set, "template", "spec", key) : undefined;
    return scope ? [`${host.replace(/\/$/, "")}/${prefix}${scope}`] : [];
  });
  return known(textAt(set, "githubConfigUrl") ?? legacy);
}
