import { resolve, sep } from "node:path";
import type { InputFile } from "../inputs.ts";

/** Paths in a repository are known only by how they end, since files are given from any folder. */
export class RepositoryFiles {
  /** By the path that each file stands for: the one that it shares the most of, if there is only one such. */
  private readonly byPath = new Map<string, { name: string; shared: number }[]>();

  /** With `loosely`, a file's own name is enough, whatever its folder. */
  constructor(files: readonly InputFile[], paths: readonly string[], loosely: boolean) {
    const wanted = [...new Set(paths)].map((path) => ({ path, parts: backwards(path) }));
    for (const { name } of files) {
      const own = backwards(name);
      const [best, rival] = wanted
        .flatMap(({ path, parts }) => {
          const shared = [...own, ""].findIndex((part, index) => part !== parts[index]);
          const fits = loosely ? shared > 0 : shared === Math.min(own.length, parts.length);
          return fits ? { path, shared } : [];
        })
        .sort((a, b) => b.shared - a.shared);
      if (best && best.shared !== rival?.shared)
        this.byPath.set(best.path, [...(this.byPath.get(best.path) ?? []), { name, shared: best.shared }]);
    }
  }

  /** More than one if it could be any of them. */
  at(path: string): string[] {
    const candidates = this.byPath.get(path) ?? [];
    const most = Math.max(...candidates.map(({ shared }) => shared));
    return candidates.filter(({ shared }) => shared === most).map(({ name }) => name);
  }
}

export function endsWithPath(file: string, path: string): boolean {
  return backwards(path).every((part, index) => part === backwards(file)[index]);
}

/** Whether the file lies somewhere below a folder of its repository. */
export function isBelow(file: string, folder: string): boolean {
  const joined = (parts: string[]): string => ["", ...parts, ""].join("/");
  const wanted = backwards(folder);
  // The command may be run inside that folder. A single name is too likely to match by chance.
  const depth = backwards(file).length + (wanted.length > 1 ? wanted.length : 0);
  return joined(backwards(resolve(file).replaceAll(sep, "/")).slice(0, depth)).includes(joined(wanted));
}

function backwards(path: string): string[] {
  return path
    .split("/")
    .filter((part) => !/^\.*$/.test(part))
    .reverse();
}
