import { closeSync, openSync, readSync } from "node:fs";
import { UserError } from "../runtime/user-error.ts";

export const MIB = 1024 * 1024;

const CAUSES: Record<string, string> = {
  ENOENT: "no such file. Check the path.",
  ENOTDIR: "no such file. Check the path.",
  EISDIR: "is a directory. Give the path of a file.",
  EACCES: "permission denied.",
  ERR_ENCODING_INVALID_ENCODED_DATA: "is not UTF-8 text. Save it as UTF-8.",
};

/** Stops at the limit, whatever size the file claims: pipes and devices claim none. */
export function readTextFile(path: string, maxBytes: number): string {
  const bytes = Buffer.allocUnsafe(maxBytes + 1);
  let length = 0;
  try {
    const file = openSync(path, "r");
    try {
      for (let read = -1; read !== 0 && length < bytes.length; length += read) {
        read = readSync(file, bytes, length, bytes.length - length, null);
      }
    } finally {
      closeSync(file);
    }
  } catch (error) {
    throw unreadable(path, error);
  }
  return decodeText(bytes.subarray(0, length), path, maxBytes);
}

export function decodeText(bytes: Uint8Array, name: string, maxBytes: number): string {
  if (bytes.length > maxBytes) throw new UserError(`${name}: too large. The limit is ${maxBytes / MIB} MiB.`);
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch (error) {
    throw unreadable(name, error);
  }
}

function unreadable(name: string, error: unknown): UserError {
  const { code = "", message } = error as NodeJS.ErrnoException;
  return new UserError(`${name}: ${CAUSES[code] ?? message}`, { cause: error });
}
