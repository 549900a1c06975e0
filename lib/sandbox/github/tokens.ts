import type { Millis } from "../../core/util/time.ts";
import type { Timeline } from "../timeline.ts";

/** Tokens of one kind, which all last equally long. */
export class Tokens {
  /** Soonest to expire first. */
  private readonly issued = new Map<string, { expiresAt: Millis; subject?: string }>();

  constructor(
    private readonly timeline: Timeline,
    private readonly life: Millis,
  ) {}

  /** `subject` is what the token was issued for. */
  issue(write: (expiresAt: Millis) => string, subject?: string): { token: string; expiresAt: Millis } {
    const now = this.timeline.now();
    for (const [token, { expiresAt }] of this.issued) {
      if (expiresAt > now) break;
      this.issued.delete(token);
    }
    const expiresAt = now + this.life;
    const token = write(expiresAt);
    this.issued.set(token, { expiresAt, subject });
    return { token, expiresAt };
  }

  accepts(token: string): boolean {
    return this.timeline.now() < (this.issued.get(token)?.expiresAt ?? -Infinity);
  }

  subjectOf(token: string): string | undefined {
    return this.issued.get(token)?.subject;
  }

  expireAll(): void {
    this.issued.clear();
  }
}

/** Empty unless the header has that scheme. */
export function tokenIn(authorization: string | undefined, scheme: "Bearer" | "RemoteAuth"): string {
  const [given, token = ""] = (authorization ?? "").split(" ");
  return given?.toLowerCase() === scheme.toLowerCase() ? token : "";
}
