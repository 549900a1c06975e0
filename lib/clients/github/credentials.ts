import { createHash } from "node:crypto";
import * as z from "zod/mini";
import type { Deployment } from "../../core/model/pool.ts";
import { ownerUrlOf, type Scope } from "../../core/model/scope.ts";
import { parseJson } from "../../core/util/json.ts";
import { TransientError } from "../../runtime/transient-error.ts";
import { type AppKey, rsaKeyOf } from "./app-key.ts";

export type Credential = ({ kind: "app" } & AppKey) | { kind: "token"; token: string };

const FORMAT = "must be JSON with appId, privateKey and optionally installationId, or with token";

/** Ids travel in URLs, so a key that was pasted in the wrong field must not pass for one. */
const id = z.union([z.string().check(z.regex(/^\s*[\w.-]{1,64}\s*$/), z.trim()), z.number()]);
const absent = z.optional(z.never());
const entrySchema = z.union([
  z.object({ appId: id, privateKey: z.string(), installationId: z.optional(id), token: absent }),
  z.object({ token: z.string().check(z.trim(), z.regex(/^[!-~]+$/)), appId: absent }),
]);
/** Only the entry in use is checked, so that a mistake in one holds up no other scope. */
const secretSchema = z.looseObject({ scopes: z.optional(z.record(z.string(), z.unknown())) });

function unusable(detail: string): TransientError {
  return new TransientError("github-credentials", detail);
}

/** The entry of `scopes` with the longest match, or else the top level. No message quotes the secret. */
export function credentialFor(
  text: string | undefined,
  scope: Scope,
  deployment: Pick<Deployment, "origin" | "ownerUrl">,
): Credential {
  if (text === undefined) throw unusable("the App's secret has not been set");
  const secret = parseJson(text, secretSchema);
  if (!secret) throw unusable(`the App's secret ${FORMAT}`);

  const entries = Object.entries(secret.scopes ?? {}).map(([key, entry]) => ({
    prefix: prefixOf(key),
    entry,
  }));
  const longest = longestPrefix(
    entries.flatMap(({ prefix }) => prefix ?? []),
    scope,
  );
  const match = longest === undefined ? undefined : entries.find(({ prefix }) => prefix === longest);
  if (!match && scope.origin !== deployment.origin) {
    throw unusable(`the App's secret has none for ${scope.origin}. Add an entry under scopes`);
  }

  const credential = match
    ? parseCredential(match.entry, `the entry for ${scope.url} in the App's secret`)
    : parseCredential(secret, "the App's secret");
  // An installation is one owner's. Any other's is looked up.
  const namesOwner = match ? match.prefix !== scope.origin : ownerUrlOf(scope) === deployment.ownerUrl;
  return credential.kind === "app" && !namesOwner ? { ...credential, installationId: undefined } : credential;
}

export function longestPrefix(prefixes: readonly string[], { url }: Scope): string | undefined {
  return prefixes
    .filter((prefix) => `${url.toLowerCase()}/`.startsWith(`${prefix}/`))
    .sort((a, b) => b.length - a.length)[0];
}

/** A key of `scopes`, in the form in which it is compared. */
export function prefixOf(key: string): string | undefined {
  const url = URL.parse(key.includes("://") ? key : `https://${key}`);
  return url ? `${url.origin}${url.pathname}`.replace(/\/$/, "").toLowerCase() : undefined;
}

export function parseCredential(value: unknown, where: string): Credential {
  const entry = entrySchema.safeParse(value).data;
  if (!entry) throw unusable(`${where} ${FORMAT}`);
  if (entry.token !== undefined) return { kind: "token", token: entry.token };
  const key = rsaKeyOf(entry.privateKey);
  if (!key) throw unusable(`privateKey in ${where} is not an RSA private key in PEM form`);
  return { kind: "app", appId: entry.appId, installationId: entry.installationId, key };
}

/** The same for all scopes that draw on the same rate limits: those of one installation, or of one token. */
export function limitsKeyOf(credential: Credential, scope: Scope): string {
  return credential.kind === "app"
    ? `${ownerUrlOf(scope)}#app-${credential.appId}`
    : `${scope.origin}#token-${createHash("sha256").update(credential.token).digest("hex").slice(0, 12)}`;
}
