import { mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, relative } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { readImportFiles } from "../../../lib/cli/import/files.ts";

function folderWith(names) {
  const folder = mkdtempSync(join(tmpdir(), "rollcall-import-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  for (const name of names) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), "a: 1\n");
  }
  return folder;
}

it("reads a folder's YAML and scripts at any depth, each once and in order", async () => {
  const folder = folderWith([
    "b/c/set.yml",
    "a.yaml",
    "main.tf",
    "README.md",
    ".github/ci.yaml",
    "node_modules/a.json",
  ]);
  symlinkSync(folder, join(folder, "b/loop.yaml"));
  const files = await readImportFiles([`${folder}/`, join(folder, "b/../a.yaml")]);
  expect(files.map(({ name, inFolder }) => [relative(folder, name), inFolder])).toEqual([
    ["a.yaml", false],
    ["b/c/set.yml", true],
    ["main.tf", true],
  ]);
});

it("refuses a folder with too many files", async () => {
  const folder = folderWith(Array.from({ length: 2001 }, (_, index) => `${index}.yaml`));
  await expect(readImportFiles([folder])).rejects.toThrow(/more than 2000 files/);
});
