import pLimit, { type LimitFunction } from "p-limit";
import { laneKey } from "../../core/failures/circuits.ts";
import type { Home } from "../../core/model/pool.ts";
import type { Lane, LaneKey, Obstacle, PoolState } from "../../core/model/snapshot.ts";
import { doubling, MINUTE, type Millis, SECOND } from "../../core/util/time.ts";
import { Obstructed } from "../../runtime/transient-error.ts";
import type { Clock } from "../../runtime/runtime.ts";

const WIDTH: Record<Lane, number> = {
  "pod-creation": 16,
  registration: 20,
  "spare-registration": 10,
  withdrawal: 20,
  cluster: 16,
  github: 8,
  routine: 4,
  reruns: 4,
  sweep: 8,
};
/**
 * A launch and the listener's first sight of it are four writes to the pool's partition, where DynamoDB allows
 * 1,000 a second. At this pace registration also keeps up, so no Secret is late.
 */
const BETWEEN_PODS: Millis = SECOND / 80;
/** An obstacle that nothing has met again for this long is in nobody's way. */
const FORGOTTEN_AFTER = 2 * MINUTE;

/** Runs outside calls a few at a time. After a failure a lane closes, and reopens for one call at a time. */
export class Lanes {
  readonly obstacles: PoolState["obstacles"] = {};
  private readonly limits = new Map<LaneKey, LimitFunction>();
  private nextPodAt: Millis = -Infinity;

  constructor(
    known: PoolState["obstacles"],
    private readonly clock: Clock,
    private readonly hasTime: () => boolean,
    /** Where the pool is configured to be. */
    private readonly present: Home | undefined,
  ) {
    for (const [lane, obstacle] of Object.entries(known) as [LaneKey, Obstacle][]) {
      if (clock.now() < obstacle.retryAt + FORGOTTEN_AFTER) this.obstacles[lane] = obstacle;
    }
  }

  /** Undefined if the work was obstructed or not begun. A later plan asks for it again. */
  run<T>(kind: Lane, work: () => Promise<T>, home?: Home): Promise<T | undefined> {
    const lane = laneKey(kind, home, this.present);
    const limit = this.limits.get(lane) ?? pLimit(this.obstacles[lane] ? 1 : WIDTH[kind]);
    this.limits.set(lane, limit);
    return limit(async () => {
      const paced = lane === "pod-creation";
      const wait = paced ? this.nextPodAt - this.clock.now() : 0;
      if (wait > 0) await this.clock.sleep(Math.ceil(wait));
      const before = this.obstacles[lane];
      if (!this.hasTime() || (before && before.retryAt > this.clock.now())) return undefined;
      try {
        const result = await work();
        if (paced && result) this.nextPodAt = Math.max(this.nextPodAt, this.clock.now()) + BETWEEN_PODS;
        if (before && this.obstacles[lane] === before) {
          delete this.obstacles[lane];
          limit.concurrency = WIDTH[kind];
        }
        return result;
      } catch (error) {
        if (!(error instanceof Obstructed)) throw error;
        this.obstruct(lane, error, before);
        limit.concurrency = 1;
        return undefined;
      }
    });
  }

  /** Calls that fail together count as one try. */
  private obstruct(lane: LaneKey, { failure, retryAt = 0 }: Obstructed, before: Obstacle | undefined): void {
    const now = this.clock.now();
    const tries = (before?.tries ?? 0) + 1;
    const paced = now + doubling(2 * SECOND, tries, 30 * SECOND);
    const soonest = Math.max(retryAt, paced, this.obstacles[lane]?.retryAt ?? 0);
    this.obstacles[lane] = { ...failure, since: before?.since ?? now, tries, retryAt: soonest };
  }
}
