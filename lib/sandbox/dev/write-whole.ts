import { renameSync, writeFileSync } from "node:fs";

/** For the user's eyes alone. A write that stops halfway leaves the file as it was. */
export function writeWhole(path: string, text: string): void {
  writeFileSync(`${path}.new`, text, { mode: 0o600, flush: true });
  renameSync(`${path}.new`, path);
}
