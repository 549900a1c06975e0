import { decodeText, MIB, readTextFile } from "../../config/file.ts";

/** What to call the input in a message. */
export function inputName(file: string): string {
  return file === "-" ? "standard input" : file;
}

/** Reads a file, or standard input for `-`, as UTF-8. Throws `UserError`. */
export async function readInput(file: string, maxBytes: number = MIB): Promise<string> {
  if (file !== "-") return readTextFile(file, maxBytes);
  const chunks: Buffer[] = [];
  let length = 0;
  for await (const chunk of process.stdin) {
    chunks.push(chunk);
    length += chunk.length;
    if (length > maxBytes) break;
  }
  return decodeText(Buffer.concat(chunks), inputName(file), maxBytes);
}
