import * as z from "zod/mini";
import { prefixOf } from "../../clients/github/credentials.ts";
import { parseJson } from "../../core/util/json.ts";
import { UserError } from "../../runtime/user-error.ts";
import type { Backend } from "../backend/backend.ts";

/** A credential as the secret holds it. */
export type Entry = { appId: string | number; privateKey: string } | { token: string };

const CREDENTIAL_FIELDS = ["appId", "privateKey", "installationId", "token"];
const secretSchema = z.looseObject({ scopes: z.optional(z.record(z.string(), z.unknown())) });

/** The App's secret. A `scopeKey` is the prefix of a key under `scopes`, or undefined for the top level. */
export class AppSecret {
  private constructor(private readonly value: z.infer<typeof secretSchema>) {}

  static async read({ backplane }: Backend, { replace }: { replace?: boolean }): Promise<AppSecret> {
    const value = parseJson((await backplane.readSecret("app")) ?? "{}", secretSchema);
    if (value || replace) return new AppSecret(value ?? {});
    throw new UserError(
      "The App's secret holds something other than Rollcall's JSON. Mend it, or add --replace to discard it.",
    );
  }

  get prefixes(): string[] {
    return Object.keys(this.value.scopes ?? {}).flatMap((key) => prefixOf(key) ?? []);
  }

  get hasAnyCredential(): boolean {
    return this.prefixes.length > 0 || this.at(undefined) !== undefined;
  }

  /** What is stored there, which may be malformed. */
  at(scopeKey: string | undefined): unknown {
    if (scopeKey !== undefined)
      return Object.entries(this.value.scopes ?? {}).find(([key]) => prefixOf(key) === scopeKey)?.[1];
    return CREDENTIAL_FIELDS.some((field) => field in this.value) ? this.value : undefined;
  }

  /** The secret's text with that entry alone changed. */
  with(scopeKey: string | undefined, entry: Entry): string {
    const keep = (object: object, wanted: (key: string) => boolean): object =>
      Object.fromEntries(Object.entries(object).filter(([key]) => wanted(key)));
    if (scopeKey === undefined)
      return JSON.stringify({ ...entry, ...keep(this.value, (key) => !CREDENTIAL_FIELDS.includes(key)) });
    const others = keep(this.value.scopes ?? {}, (key) => prefixOf(key) !== scopeKey);
    return JSON.stringify({ ...this.value, scopes: { ...others, [scopeKey]: entry } });
  }
}
