import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, beforeEach, describe, expect, it, onTestFinished, vi } from "vitest";
import { DynamoStore } from "../../lib/clients/aws/dynamo-store.ts";
import type { Store } from "../../lib/runtime/store.ts";
import { startDynalite } from "../../lib/sandbox/aws/dynalite.ts";
import { MemoryStore } from "../../lib/sandbox/aws/memory-store.ts";
import { FileStore } from "../../lib/sandbox/dev/file-store.ts";

async function startFileStore() {
  const directory = await mkdtemp(join(tmpdir(), "rollcall-ledger-"));
  return {
    store: new FileStore(join(directory, "ledger.jsonl")),
    stop: () => rm(directory, { recursive: true }),
  };
}

describe.each([
  { name: "the memory store", start: async () => ({ store: new MemoryStore(), stop: async () => {} }) },
  { name: "the DynamoDB store", start: () => startDynalite() },
  { name: "the file store", start: startFileStore },
])("$name", ({ start }) => {
  let store: Store;
  let stop: () => Promise<void>;
  let pk: string;
  const item = (rev: string, rest = {}) => ({ pk, sk: "row", rev, ...rest });
  const stored = () => store.get({ pk, sk: "row" });
  const sortKeys = async (prefix?: string) => (await store.query(pk, prefix)).map(({ sk }) => sk);

  beforeAll(async () => {
    ({ store, stop } = await start());
  });
  afterAll(() => stop());
  beforeEach(({ task }) => {
    pk = task.id;
  });

  it("gives back the JSON that it was given", async () => {
    const written = item("a", { text: "", at: 1.5, no: false, none: null, deep: { list: [1, "é", {}, []] } });
    await store.put(written, "absent");
    expect(await stored()).toStrictEqual(written);
  });

  it("leaves out undefined, at any depth", async () => {
    await store.put(item("a", { gone: undefined, map: { gone: undefined }, list: [undefined, 1] }), "any");
    expect(await stored()).toStrictEqual(item("a", { map: {}, list: [1] }));
  });

  it("is not changed by a later change to what was written or read", async () => {
    const map = { count: 1 };
    await store.put(item("a", { map }), "any");
    map.count = 2;
    Reflect.set((await stored())?.map as object, "count", 3);
    (await store.query(pk)).pop();
    expect(await store.query(pk)).toEqual([item("a", { map: { count: 1 } })]);
  });

  it("lets only one of many creators win", async () => {
    const revs = ["a", "b", "c", "d"];
    const won = await Promise.all(revs.map((rev) => store.put(item(rev), "absent")));
    expect(revs.filter((_, index) => won[index])).toEqual([(await stored())?.rev]);
  });

  it("replaces the version that the writer saw, and no other", async () => {
    await store.put(item("a", { old: true }), "absent");
    expect(await store.put(item("b"), { rev: "a" })).toBe(true);
    expect(await store.put(item("c"), { rev: "a" })).toBe(false);
    expect(await stored()).toEqual(item("b"));
  });

  it("does not bring a deleted item back through an update", async () => {
    expect(await store.put(item("b"), { rev: "a" })).toBe(false);
    expect(await stored()).toBeUndefined();
  });

  it("accepts a repeat of its own write", async () => {
    await store.put(item("a"), "absent");
    expect(await store.put(item("a"), "absent")).toBe(true);
    await store.put(item("b"), { rev: "a" });
    expect(await store.put(item("b"), { rev: "a" })).toBe(true);
  });

  it("deletes only the version seen, and counts a missing item as deleted", async () => {
    await store.put(item("a"), "any");
    expect(await store.delete(item("a"), { rev: "stale" })).toBe(false);
    expect(await store.delete(item("a"), { rev: "a" })).toBe(true);
    expect(await store.delete(item("a"), { rev: "a" })).toBe(true);
    expect(await sortKeys()).toEqual([]);
  });

  it.each([[undefined], [7]])(
    "replaces or deletes an item whose rev is %s only when told so",
    async (rev) => {
      await store.put(item(rev), "any");
      expect(await store.put(item("a"), "absent")).toBe(false);
      expect(await store.put(item("a"), "unversioned")).toBe(true);
      expect(await store.put(item("b"), "unversioned")).toBe(false);
      expect(await store.delete(item("a"), "unversioned")).toBe(false);
      await store.put(item(rev), "any");
      expect(await store.delete(item("a"), "unversioned")).toBe(true);
      expect(await stored()).toBeUndefined();
    },
  );

  it("overwrites and deletes any version when told to", async () => {
    await store.put(item("a"), "any");
    expect(await store.put(item("b"), "any")).toBe(true);
    expect(await store.query(pk)).toEqual([item("b")]);
    expect(await store.delete(item("a"), "any")).toBe(true);
    expect(await stored()).toBeUndefined();
  });

  it("lists one partition in the order of its keys' UTF-8 bytes, whole or by prefix", async () => {
    for (const sk of ["job#2", "😀", "state", "job#10", "～", "Z"]) await store.put(item("a", { sk }), "any");
    await store.put(item("a", { pk: `${pk}-other` }), "any");
    expect(await sortKeys()).toEqual(["Z", "job#10", "job#2", "state", "～", "😀"]);
    expect(await sortKeys("")).toHaveLength(6);
    expect(await sortKeys("job#")).toEqual(["job#10", "job#2"]);
  });

  it("lists a partition of several 1 MB pages", async () => {
    const keys = [..."abcdefghij"];
    for (const sk of keys) await store.put(item("a", { sk, filler: "x".repeat(300_000) }), "any");
    expect(await sortKeys()).toEqual(keys);
  });

  it("keeps an expired item readable", async () => {
    await store.put(item("a", { ttl: 1 }), "any");
    expect(await stored()).toMatchObject({ ttl: 1 });
  });

  it("takes an item just under 400 KB and refuses one over", async () => {
    expect(await store.put(item("a", { filler: "x".repeat(409_000) }), "any")).toBe(true);
    await expect(store.put(item("b", { filler: "x".repeat(409_600) }), "any")).rejects.toThrow(/size/i);
  });

  it.each([
    ["an empty sort key", { sk: "" }],
    ["a sort key over 1,024 bytes", { sk: "x".repeat(1025) }],
    ["a partition key over 2,048 bytes", { pk: "x".repeat(2049) }],
    ["infinity", { value: Number.POSITIVE_INFINITY }],
    ["NaN", { value: Number.NaN }],
    ["an unsafe integer", { value: 2 ** 60 }],
    ["a date", { value: new Date(0) }],
  ])("refuses %s", async (_, attributes) => {
    await expect(store.put(item("a", attributes), "any")).rejects.toThrow();
    expect(await sortKeys()).toEqual([]);
  });
});

describe("the DynamoDB store's query", () => {
  const row = (page, more = {}) => ({ pk: { S: "p" }, sk: { S: `row#${page}` }, ...more });

  it("gives each page its own deadline", async () => {
    vi.useFakeTimers();
    onTestFinished(() => void vi.useRealTimers());
    let page = 0;
    const send = async () => {
      await new Promise((resolve) => setTimeout(resolve, 3000));
      return { Items: [row(++page)], LastEvaluatedKey: page < 4 ? row(page) : undefined };
    };
    const items = new DynamoStore({ send }, "table").query("p");
    await vi.advanceTimersByTimeAsync(12_000);
    expect(await items).toHaveLength(4);
  });

  it("is not failed by a number that JavaScript cannot hold", async () => {
    const send = async () => ({ Items: [row(1, { at: { N: "1.5E+100" }, count: { N: "2" } })] });
    expect(await new DynamoStore({ send }, "table").query("p")).toMatchObject([{ at: "1.5E+100", count: 2 }]);
  });
});

it("restores the memory store to an earlier copy of its items", async () => {
  const store = new MemoryStore();
  await store.put({ pk: "p", sk: "kept", rev: "a" }, "any");
  const backup = store.items();
  await store.put({ pk: "q", sk: "lost", rev: "b" }, "any");
  store.replaceAll(backup);
  expect(store.items()).toEqual([{ pk: "p", sk: "kept", rev: "a" }]);
});
