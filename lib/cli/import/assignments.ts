import { LIMITS } from "../../config/limits.ts";
import { UserError } from "../../runtime/user-error.ts";
import { shellWord } from "./render.ts";
import { list, mapping, type Path } from "./tree.ts";

export interface Assignment {
  path: Path;
  value: unknown;
}

const SEGMENT = /^((?:[^[\]\\]|\\.)+)((?:\[\d{1,3}\])*)$/;
/** Kubernetes takes only text in these, however much it looks like a number. */
const HOLDS_TEXT =
  /(^|\.)((value|name|image)$|(labels|annotations|nodeSelector|args|command|scaleSetLabels)(\.|$))/;

/** Helm's `--set` syntax: `a.b[0].c=1,d={x,y},e=null`, with a backslash before a literal dot or comma. */
export function parseAssignments(flag: string): Assignment[] {
  return (flag.match(/(?:=\{[^}]*\}|\\.|[^,])+/gs) ?? [""]).map((each) => {
    const [, written = "", value = ""] = /^([^=]*)=(.*)$/s.exec(each) ?? [];
    const path = parsePath(written);
    if (path) return { path, value: parseValue(value, path) };
    // The argument may hold a credential, so it is not repeated.
    throw new UserError(
      "--set takes PATH=VALUE, such as --set 'template.spec.containers[0].image=acme/runner'. Write \\, for a comma in a value.",
    );
  });
}

export function parsePath(written: string): Path | undefined {
  const path: Path = [];
  for (const segment of written.split(/(?<!\\)\./)) {
    const [, key, indexes = ""] = SEGMENT.exec(segment) ?? [];
    if (key === undefined || unescaped(key) === "__proto__") return undefined;
    path.push(unescaped(key), ...(indexes.match(/\d+/g) ?? []).map(Number));
  }
  return path.length <= LIMITS.nesting ? path : undefined;
}

export function parseValue(written: string, path: Path): unknown {
  if (/^\{.*\}$/s.test(written))
    return (written.slice(1, -1).match(/(?:\\.|[^,])+/gs) ?? []).map((item) => parseValue(item, path));
  if (written === "null") return null;
  if (HOLDS_TEXT.test(path.join("."))) return unescaped(written);
  if (written === "true" || written === "false") return written === "true";
  return /^(0|-?[1-9]\d{0,14})$/.test(written) ? Number(written) : unescaped(written);
}

/** A copy of `target` with the value in place. */
export function assigned(target: unknown, { path: [key, ...path], value }: Assignment): unknown {
  if (key === undefined) return value;
  if (typeof key === "number") {
    const items = [...list(target)];
    if (key > items.length)
      throw new UserError(
        `--set: [${key}] is past the end of a list of ${items.length}. Items count from 0.`,
      );
    const item = assigned(items[key], { path, value });
    return item === null ? items.toSpliced(key, 1) : items.toSpliced(key, 1, item);
  }
  const { [String(key)]: old, ...rest } = mapping(target);
  const child = assigned(old, { path, value });
  return child === null ? rest : { ...mapping(target), [key]: child };
}

/** The flag that sets this path, ready for a shell. */
export function setFlag(path: Path, value: string): string {
  const written = path
    .map((key) => (typeof key === "number" ? `[${key}]` : `.${String(key).replace(/[.,[\]\\]/g, "\\$&")}`))
    .join("");
  return `--set ${shellWord(`${written.slice(1)}=${value}`)}`;
}

function unescaped(written: string): string {
  return written.replace(/\\(.)/gs, "$1");
}
