import { parseCredential } from "../../clients/github/credentials.ts";
import { MIB, readTextFile } from "../../config/file.ts";
import { UserError } from "../../runtime/user-error.ts";
import { inputName, readInput } from "../io/input.ts";
import type { Entry } from "./app-secret.ts";

export interface CredentialFlags {
  appId?: string;
  appKey?: string;
  tokenFile?: string;
}

/** Checks the credential that the flags name, if any. What it returns reads a file anew at each call. */
export async function credentialIn(flags: CredentialFlags): Promise<(() => Entry) | undefined> {
  const source = sourceIn(flags);
  if (!source) return undefined;
  const { file, entry, complaint } = source;
  const piped = file === "-" ? await readInput(file) : undefined;
  const read = (): Entry => entry(piped ?? readTextFile(file, MIB));
  const first = read();
  try {
    parseCredential(first, "the file");
  } catch {
    throw new UserError(`${inputName(file)} ${complaint}`);
  }
  return read;
}

/** The error for a missing file would quote its path, so a secret given in place of one is caught first. */
function sourceIn({
  appId,
  appKey,
  tokenFile,
}: CredentialFlags): { file: string; entry(text: string): Entry; complaint: string } | undefined {
  if (tokenFile !== undefined) {
    if (appId ?? appKey) throw new UserError("Give --token-file, or --app-id and --app-key, but not both.");
    if (/^(gh[a-z]_\w{30,}|github_pat_\w{30,}|[0-9a-f]{40})$/.test(tokenFile))
      throw new UserError("--token-file takes the path of a file, not the token.");
    return {
      file: tokenFile,
      entry: (token) => ({ token }),
      complaint: "must hold a token and nothing else.",
    };
  }
  if (appId === undefined && appKey === undefined) return undefined;
  if (!appId || !appKey) throw new UserError("--app-id and --app-key go together. Give both.");
  if (appKey.includes("PRIVATE KEY"))
    throw new UserError("--app-key takes the path of the .pem file, not the key.");
  return {
    file: appKey,
    entry: (privateKey) => ({ appId, privateKey }),
    complaint: "is not a private key, or --app-id is no id. Give the .pem file that GitHub made for the App.",
  };
}
