import { closeSync, openSync, statSync, writeFileSync } from "node:fs";
import { messageOf } from "../../runtime/transient-error.ts";
import { UserError } from "../../runtime/user-error.ts";

/** Tried before the run, which may take minutes. */
export function writable(path: string, inputs: Record<string, string | undefined>): string {
  writing(path, () => closeSync(openSync(path, "a")));
  const page = statSync(path);
  for (const [what, file] of Object.entries(inputs)) {
    const input = file === undefined ? undefined : statSync(file, { throwIfNoEntry: false });
    if (page.ino === input?.ino && page.dev === input.dev)
      throw new UserError(`${path} is ${what}. Give --html another file.`);
  }
  return path;
}

export function writePage(path: string, text: string): void {
  writing(path, () => writeFileSync(path, text));
}

function writing(path: string, write: () => void): void {
  try {
    write();
  } catch (error) {
    throw new UserError(
      `Cannot write the page to ${path} (${messageOf(error)}). Give --html a file in a folder that you can write to.`,
      { cause: error },
    );
  }
}
