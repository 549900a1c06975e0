import { formatPath, type Mistake } from "../../config/mistakes.ts";
import { inside, type Located } from "./documents.ts";
import { howToImport } from "./render.ts";
import { isBlank, mapping, type Path } from "./tree.ts";

/** What goes to standard error. Any mistake stops the import. */
export class Report {
  readonly notes: Mistake[] = [];
  readonly mistakes: Mistake[] = [];

  note(source: Located, path: Path, message: string): void {
    this.notes.push(placed(source, path, message));
  }

  refuse(source: Located, path: Path, message: string): void {
    this.mistakes.push(placed(source, path, message));
  }

  /** Stops at something that bears on a set and that the import cannot apply. */
  cannotApply(source: Located, path: Path, what: string, render?: readonly string[]): void {
    this.refuse(source, path, `${what} ${howToImport(render)}`);
  }

  /** Reports each key at `path` that says something and is not among those `carried`. */
  leftovers(
    source: Located,
    path: Path,
    carried: readonly string[],
    reason: (key: string) => string | undefined = () => undefined,
  ): void {
    for (const [key, value] of Object.entries(mapping(inside(source, ...path).value))) {
      if (carried.includes(key) || isBlank(value)) continue;
      this.note(source, [...path, key], `left out. ${reason(key) ?? "Rollcall has no such setting."}`);
    }
  }
}

function placed({ locate }: Located, path: Path, message: string): Mistake {
  const { file, line } = locate(path);
  return { file, line, path: formatPath(path), message };
}
