import { type Millis, SECOND } from "../../core/util/time.ts";
import { GITHUB_CONDITIONS, type GitHubCondition } from "./types.ts";

const TOLD_LATE_BY = 90 * SECOND;
const SLOW_REQUEST = 1.5 * SECOND;

/** What is wrong with GitHub at the moment. */
export class Conditions {
  readonly strikes = new Map<GitHubCondition, number>();
  private readonly depths = new Map<GitHubCondition, number>();
  private readonly watchers: { condition: GitHubCondition; changed(): void }[] = [];

  has(condition: GitHubCondition): boolean {
    return this.depth(condition) > 0;
  }

  /** Like `has`, where the condition takes effect, which is counted. */
  strike(condition: GitHubCondition): boolean {
    if (!this.has(condition)) return false;
    this.strikes.set(condition, (this.strikes.get(condition) ?? 0) + 1);
    return true;
  }

  /** How long GitHub takes to tell of a job that starts or ends now. */
  lateness(): Millis {
    return this.strike("late-webhooks") ? TOLD_LATE_BY : 0;
  }

  /** How long a request that is made now takes, if longer than usual. */
  latency(): Millis | undefined {
    return this.strike("slow") ? SLOW_REQUEST : undefined;
  }

  impose(condition: GitHubCondition): () => void {
    if (!GITHUB_CONDITIONS.includes(condition)) {
      throw new Error(`Unknown GitHub condition "${condition}". Use one of: ${GITHUB_CONDITIONS.join(", ")}`);
    }
    this.shift(condition, 1);
    let lifted = false;
    return () => {
      if (lifted) return;
      lifted = true;
      this.shift(condition, -1);
    };
  }

  /** Calls back when the condition begins and when it ends. */
  watch(condition: GitHubCondition, changed: () => void): void {
    this.watchers.push({ condition, changed });
  }

  private depth(condition: GitHubCondition): number {
    return this.depths.get(condition) ?? 0;
  }

  private shift(condition: GitHubCondition, by: number): void {
    const before = this.has(condition);
    this.depths.set(condition, this.depth(condition) + by);
    if (this.has(condition) === before) return;
    for (const watcher of this.watchers) if (watcher.condition === condition) watcher.changed();
  }
}
