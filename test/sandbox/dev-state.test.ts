import {
  appendFileSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterEach, beforeEach, expect, it } from "vitest";
import { startDynalite } from "../../lib/sandbox/aws/dynalite.ts";
import { openState } from "../../lib/sandbox/dev/state-directory.ts";

let directory = "";
const at = (name) => join(directory, name);
const item = (sk, more = {}) => ({ pk: "p", sk, rev: "a", ...more });
const open = () => openState(directory, "cluster");

beforeEach(() => {
  directory = mkdtempSync(join(tmpdir(), "rollcall-state-"));
});
afterEach(() => rmSync(directory, { recursive: true }));

it("fills the files that an interrupted first start left empty, once", () => {
  for (const name of [".gitignore", "id", "webhook-secret", "lock"]) writeFileSync(at(name), "");
  const { deploymentId, webhookSecret } = open();
  expect([deploymentId, webhookSecret, readFileSync(at(".gitignore"), "utf8")]).toEqual([
    expect.stringMatching(/^dev\/\w{16}$/),
    expect.stringMatching(/^\w{64}$/),
    "*\n",
  ]);
  expect(open()).toMatchObject({ deploymentId, webhookSecret });
});

it("hides nothing from git in a directory that holds the user's files", () => {
  writeFileSync(at("rollcall.yaml"), "");
  open();
  expect(existsSync(at(".gitignore"))).toBe(false);
});

it("blames a ledger that cannot be opened on its real cause", () => {
  mkdirSync(at("cluster-ledger.jsonl"));
  expect(open).toThrow(/^Cannot keep state in .*EISDIR/);
  expect(existsSync(at("lock"))).toBe(false);
});

it("keeps the ledger across a restart, without what has expired or was half written", async () => {
  const { store, ledgerPath } = open();
  for (const each of [item("deleted"), item("expired", { ttl: 1 }), item("kept")])
    await store.put(each, "any");
  appendFileSync(ledgerPath, '\n{"put":{"pk":');
  await store.delete(item("deleted"), "any");
  const again = open().store;
  expect([again.items(), again.unreadable]).toEqual([[item("kept")], 1]);
  expect(open().store.unreadable).toBe(0);
});

it("opens whole a ledger that was kept in LevelDB", async () => {
  const path = at("cluster-ledger");
  let expected = [];
  // Each start turns the log of the one before into a table.
  for (const round of [0, 1, 2]) {
    const { store, stop } = await startDynalite({ path });
    for (let index = round; index < 12; index++) {
      const text = `é😀 ${index} `.repeat(index === 7 ? 9000 : index * 9);
      await store.put(item(`row#${index}`, { round, text, deep: { list: [1.5, true] } }), "any");
    }
    await store.delete(item(`row#${round === 0 ? 0 : 12 - round}`), "any");
    expected = await store.query("p");
    await stop();
  }
  expect(readdirSync(path).join()).toMatch(/\.ldb.*\.log/);
  expect(expected).toHaveLength(10);
  expect(open().store.items()).toEqual(expected);
});
