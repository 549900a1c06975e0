import type { Key } from "../runtime/store.ts";

/** By a field's name in the code: its name in the table, and the same for the fields inside it. */
interface Names {
  [field: string]: readonly [stored: string, inner?: Names];
}

/** Schema 1 stores these fields under other names. Every release reads and writes them so. */
const STORED_NAMES: Record<string, Names> = {
  pools: { targets: ["homes"] },
  runner: {
    target: ["home"],
    pod: ["pod", { waitingReason: ["trouble"] }],
    job: ["job", { completed: ["completed", { unconfirmed: ["hearsay"] }] }],
    jobPods: ["jobPods", { deletedAt: ["sweptAt"] }],
  },
  state: {
    listedTargets: ["listedHomes"],
    overrides: ["orders"],
    counts: ["tally"],
    utilisationTarget: ["stretch"],
    jobLimit: ["capacity"],
    overflowSent: ["spilled", { overflow: ["spill"] }],
    openCircuits: ["obstacles"],
  },
  surroundings: { formerTargets: ["formerHomes", { target: ["home"] }] },
  "scale-set": { waitingReason: ["trouble", { blocksLaunches: ["barrier"] }] },
  budget: { rateLimits: ["allowances"] },
  sweep: { cycle: ["round"], lastCycleAt: ["lastRoundAt"], wholeCycles: ["wholeRounds"] },
};

const TO_TABLE = new Map(Object.entries(STORED_NAMES));
const FROM_TABLE = new Map([...TO_TABLE].map(([type, names]) => [type, inverse(names)]));

export function toStoredNames(key: Key, value: { rev: string }): { rev: string } {
  return renamed(value, TO_TABLE.get(typeOf(key))) as { rev: string };
}

export function fromStoredNames(key: Key, value: object): object {
  return renamed(value, FROM_TABLE.get(typeOf(key))) as object;
}

/** A path of fields, as someone who opens the item sees it. */
export function storedPath(key: Key, path: readonly PropertyKey[]): PropertyKey[] {
  let names = TO_TABLE.get(typeOf(key));
  return path.map((field) => {
    if (typeof field !== "string") return field;
    const [stored = field, inner] = own(names, field) ?? [];
    names = inner;
    return stored;
  });
}

function typeOf({ pk, sk }: Key): string {
  if (pk !== "shared" && !pk.startsWith("pool#")) return pk;
  const end = sk.indexOf("#");
  return end < 0 ? sk : sk.slice(0, end);
}

function renamed(value: unknown, names: Names | undefined): unknown {
  if (!names || typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return value.map((item) => renamed(item, names));
  const result: Record<string, unknown> = {};
  for (const field of Object.keys(value)) {
    const [name = field, inner] = own(names, field) ?? [];
    result[name] = renamed(Reflect.get(value, field), inner);
  }
  return result;
}

function own(names: Names | undefined, field: string): Names[string] | undefined {
  return names && Object.hasOwn(names, field) ? names[field] : undefined;
}

function inverse(names: Names): Names {
  return Object.fromEntries(
    Object.entries(names).map(([field, [stored, inner]]) => [stored, [field, inner && inverse(inner)]]),
  );
}
