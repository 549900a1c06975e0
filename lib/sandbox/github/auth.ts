import { createHash, createPublicKey, type KeyObject, verify } from "node:crypto";
import { HOUR, MINUTE, type Millis, SECOND } from "../../core/util/time.ts";
import type { Credential } from "./http.ts";
import { parseObject } from "./http.ts";
import { Tokens, tokenIn } from "./tokens.ts";
import type { Site } from "./types.ts";
import type { World } from "./world.ts";

const TOKEN_LIFE = HOUR;
const LONGEST_JWT = 10 * MINUTE;
const UNDECODABLE = "A JSON web token could not be decoded";

/** The App's key, and the tokens that the REST API accepts. */
export class Auth {
  readonly registrationTokens: Tokens;
  private key: KeyObject;
  private readonly tokens: Tokens;
  private minted = 0;

  constructor(
    private readonly world: World,
    publicKey: string,
    private readonly personalAccessToken?: string,
  ) {
    this.tokens = new Tokens(world.timeline, TOKEN_LIFE);
    this.registrationTokens = new Tokens(world.timeline, TOKEN_LIFE);
    this.key = createPublicKey(publicKey);
  }

  rotateKey(publicKey: string): void {
    this.key = createPublicKey(publicKey);
  }

  mint({ organisation }: Site): { token: string; expiresAt: Millis } {
    const seed = `${++this.minted} ${this.world.random()}`;
    const parts = [1, 2, 3].map((part) => createHash("sha512").update(`${seed} ${part}`).digest("base64url"));
    return this.tokens.issue(() => `ghs_${this.world.site.appId}_${parts.join(".")}`, organisation);
  }

  /** Undefined unless the header has an installation's token. */
  installationIn(authorization: string | undefined): Site | undefined {
    return this.world.directory.owner(this.tokens.subjectOf(authorization?.split(" ").at(-1) ?? "") ?? "");
  }

  /** Why the header earns a 401, if it does. */
  objection(needed: Credential, authorization: string | undefined): string | undefined {
    if (needed === "none") return undefined;
    if (needed === "registration") {
      return this.registrationTokens.accepts(tokenIn(authorization, "RemoteAuth"))
        ? undefined
        : "Bad credentials";
    }
    const [, scheme, value] = /^(bearer|token) +(\S+)$/i.exec(authorization ?? "") ?? [];
    if (!scheme || !value) return "Requires authentication";
    if (needed === "jwt") return scheme.toLowerCase() === "bearer" ? this.jwtObjection(value) : UNDECODABLE;
    return value === this.personalAccessToken || this.tokens.accepts(value) ? undefined : "Bad credentials";
  }

  private jwtObjection(jwt: string): string | undefined {
    const [header, payload, signature, ...rest] = jwt.split(".");
    if (!header || !payload || !signature || rest.length > 0 || decode(header)?.alg !== "RS256") {
      return UNDECODABLE;
    }
    const signed = Buffer.from(`${header}.${payload}`);
    if (!verify("sha256", signed, this.key, Buffer.from(signature, "base64url"))) return UNDECODABLE;
    const { iss, iat, exp } = decode(payload) ?? {};
    const now = this.world.timeline.now();
    if (String(iss) !== String(this.world.site.appId)) return "Integration not found";
    // Clients match on the exact words of these three to correct their clocks.
    if (!Number.isInteger(iat) || Number(iat) * SECOND > now) {
      return "'Issued at' claim ('iat') must be an Integer representing the time that the assertion was issued";
    }
    if (!Number.isInteger(exp) || Number(exp) * SECOND <= now) {
      return "'Expiration time' claim ('exp') must be a numeric value representing the future time at which the assertion expires";
    }
    if (Number(exp) * SECOND > now + LONGEST_JWT)
      return "'Expiration time' claim ('exp') is too far in the future";
    return undefined;
  }
}

function decode(part: string): Record<string, unknown> | undefined {
  return parseObject(Buffer.from(part, "base64url").toString());
}
