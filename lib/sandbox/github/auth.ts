import { createHash, createPublicKey, type KeyObject, verify } from "node:crypto";
import { HOUR, MINUTE, type Millis, SECOND } from "../../core/time.ts";
import { parseObject } from "./http.ts";
import type { World } from "./world.ts";

export type Credential = "jwt" | "token";

const TOKEN_LIFE = HOUR;
const LONGEST_JWT = 10 * MINUTE;
const UNDECODABLE = "A JSON web token could not be decoded";

/** The App's key, and the installation tokens minted with it. */
export class Auth {
  private key: KeyObject;
  /** Each token's expiry, soonest first. */
  private readonly tokens = new Map<string, Millis>();
  private minted = 0;

  constructor(
    private readonly world: World,
    publicKey: string,
  ) {
    this.key = createPublicKey(publicKey);
  }

  rotateKey(publicKey: string): void {
    this.key = createPublicKey(publicKey);
  }

  mint(): { token: string; expiresAt: Millis } {
    const now = this.world.timeline.now();
    for (const [token, expiresAt] of this.tokens) {
      if (expiresAt > now) break;
      this.tokens.delete(token);
    }
    const seed = `${++this.minted} ${this.world.random()}`;
    const parts = [1, 2, 3].map((part) => createHash("sha512").update(`${seed} ${part}`).digest("base64url"));
    const token = `ghs_${this.world.site.appId}_${parts.join(".")}`;
    this.tokens.set(token, now + TOKEN_LIFE);
    return { token, expiresAt: now + TOKEN_LIFE };
  }

  /** Why the header earns a 401, if it does. */
  objection(needed: Credential, authorization: string | undefined): string | undefined {
    const [, scheme, value] = /^(bearer|token) +(\S+)$/i.exec(authorization ?? "") ?? [];
    if (!scheme || !value) return "Requires authentication";
    if (needed === "jwt") return scheme.toLowerCase() === "bearer" ? this.jwtObjection(value) : UNDECODABLE;
    const expiresAt = this.tokens.get(value);
    return expiresAt !== undefined && this.world.timeline.now() < expiresAt ? undefined : "Bad credentials";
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
