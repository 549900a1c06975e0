// `rollcall dev` once kept its ledger in LevelDB. This reads such a directory, so that no native module is needed to.
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { unmarshall } from "@aws-sdk/util-dynamodb";
import type { Item } from "../../runtime/store.ts";

const ITEM_PREFIX = "item-rollcall~";
const LOG_BLOCK = 32_768;
const RECORD_HEADER = 7;
const RECORD = { whole: 1, last: 4 };
const TABLE_FOOTER = 48;
const SNAPPY = 1;

/** A deletion has no value. */
type Entry = { key: string; sequence: bigint; value?: Buffer };

/** The ledger's items. None if there is no such directory. */
export function itemsInLevelDb(directory: string): Item[] {
  const newest = new Map<string, Entry>();
  for (const name of existsSync(directory) ? readdirSync(directory) : []) {
    const read = name.endsWith(".log") ? logEntries : name.endsWith(".ldb") && tableEntries;
    for (const entry of read ? read(readFileSync(join(directory, name))) : [])
      if (entry.sequence >= (newest.get(entry.key)?.sequence ?? 0n)) newest.set(entry.key, entry);
  }
  return [...newest.values()].flatMap(({ key, value }) =>
    value && key.startsWith(ITEM_PREFIX) ? [unmarshall(JSON.parse(value.toString())) as Item] : [],
  );
}

class Cursor {
  constructor(
    readonly bytes: Buffer,
    public at = 0,
  ) {}

  byte(): number {
    return this.bytes.readUInt8(this.at++);
  }

  varint(): number {
    const byte = this.byte();
    return byte < 128 ? byte : byte - 128 + 128 * this.varint();
  }

  integer(length: number): number {
    return this.take(length).readUIntLE(0, length);
  }

  take(length: number): Buffer {
    this.at += length;
    return this.bytes.subarray(this.at - length, this.at);
  }
}

/** A log holds batches of writes, cut into records that do not cross its blocks. The last may be unfinished. */
function* logEntries(file: Buffer): Generator<Entry> {
  let parts: Buffer[] = [];
  for (const log = new Cursor(file); log.at + RECORD_HEADER <= file.length; ) {
    const room = LOG_BLOCK - (log.at % LOG_BLOCK);
    const header = log.take(Math.min(room, RECORD_HEADER));
    if (room < RECORD_HEADER) continue;
    parts.push(log.take(header.readUInt16LE(4)));
    if (log.at > file.length || (header[6] !== RECORD.whole && header[6] !== RECORD.last)) continue;
    const batch = new Cursor(Buffer.concat(parts), 12);
    parts = [];
    for (let sequence = batch.bytes.readBigUInt64LE(0); batch.at < batch.bytes.length; sequence++) {
      const isPut = batch.byte() === 1;
      const key = batch.take(batch.varint()).toString();
      yield { key, sequence, value: isPut ? batch.take(batch.varint()) : undefined };
    }
  }
}

/** A table's footer points to an index of its blocks. One that was never finished has no footer, and its log remains. */
function* tableEntries(file: Buffer): Generator<Entry> {
  if (file.subarray(-8).toString("hex") !== "57fb808b247547db") return;
  const footer = new Cursor(file.subarray(-TABLE_FOOTER));
  footer.varint();
  footer.varint();
  for (const [, handle] of pairsIn(file, footer)) {
    for (const [key, value] of pairsIn(file, new Cursor(handle))) {
      const tag = key.readBigUInt64LE(key.length - 8);
      yield { key: key.subarray(0, -8).toString(), sequence: tag >> 8n, value: tag & 1n ? value : undefined };
    }
  }
}

/** Of the block that `handle` points to. Each key shares a prefix with the one before. */
function* pairsIn(file: Buffer, handle: Cursor): Generator<[Buffer, Buffer]> {
  const place = new Cursor(file, handle.varint());
  const stored = place.take(handle.varint());
  const block = new Cursor(place.byte() === SNAPPY ? uncompressed(stored) : stored);
  const end = block.bytes.length - 4 * (1 + block.bytes.readUInt32LE(block.bytes.length - 4));
  for (let key = Buffer.alloc(0); block.at < end; ) {
    const [shared, own, length] = [block.varint(), block.varint(), block.varint()];
    key = Buffer.concat([key.subarray(0, shared), block.take(own)]);
    yield [key, block.take(length)];
  }
}

/** Snappy: a series of literals, and of copies of what has gone before. */
function uncompressed(bytes: Buffer): Buffer {
  const input = new Cursor(bytes);
  const output = Buffer.alloc(input.varint());
  for (let at = 0; input.at < bytes.length; ) {
    const tag = input.byte();
    const [form, size] = [tag & 3, tag >> 2];
    if (form === 0) {
      at += input.take(1 + (size < 60 ? size : input.integer(size - 59))).copy(output, at);
      continue;
    }
    const back = form === 1 ? (size >> 3) * 256 + input.byte() : input.integer(form === 2 ? 2 : 4);
    const end = at + (form === 1 ? 4 + (size & 7) : size + 1);
    for (; at < end; at++) output[at] = output.readUInt8(at - back);
  }
  return output;
}
