import { readFileSync } from "node:fs";

export function podFixture(name) {
  return readFileSync(new URL(`../fixtures/pods/${name}`, import.meta.url), "utf8");
}

/** The versions of one real pod, oldest first. */
export function trace(name) {
  return podFixture(`${name}.jsonl`)
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line).pod);
}
