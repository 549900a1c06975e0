import { AWS_DEADLINE } from "../../clients/aws/timeouts.ts";
import { type Millis, SECOND } from "../../core/util/time.ts";
import type { Clock, Random } from "../../runtime/runtime.ts";
import type { Item, Key, Store } from "../../runtime/store.ts";
import type { Timeline } from "../timeline.ts";
import { sizeOfAttributes } from "./memory-store.ts";

export type Units = Record<"read" | "write", number>;

/** What DynamoDB lets one partition use in a second. */
export const PARTITION_LIMITS: Readonly<Units> = { read: 3000, write: 1000 };
const BYTES_PER_UNIT: Readonly<Units> = { read: 4096, write: 1024 };

/** The SDK's defaults for a DynamoDB request that is throttled. */
const RETRIES = { attempts: 4, firstWait: SECOND };

class ThrottlingException extends Error {
  override readonly name = "ThrottlingException";

  constructor(partition: string) {
    super(`Throughput exceeds the current capacity of the partition ${partition}`);
  }
}

interface Usage {
  second: number;
  used: Units;
  busiest: Units;
  /** By sort key, so that an item is measured once and not on every read. */
  sizes: Map<string, { rev: string; bytes: number }>;
}

/** Counts capacity units as DynamoDB does, and refuses a request once its partition has used up that second's. */
export class Throughput {
  /** How many requests were refused. */
  throttled = 0;
  /** Told what each request cost, just before it is answered. */
  onUse: ((units: number) => void) | undefined;
  readonly #partitions = new Map<string, Usage>();

  constructor(private readonly timeline: Pick<Timeline, "now">) {}

  /** By partition: the most units that it used in one second. */
  get busiest(): Map<string, Units> {
    return new Map([...this.#partitions].map(([pk, { busiest }]) => [pk, { ...busiest }]));
  }

  resetBusiest(): void {
    for (const usage of this.#partitions.values()) usage.busiest = { read: 0, write: 0 };
  }

  limit(store: Store): Store {
    return {
      get: async (key) => {
        const usage = this.#admit(key.pk, "read");
        const item = await store.get(key);
        this.#use(usage, "read", item ? storedSize(usage, item) : 0);
        return item;
      },
      query: async (pk, prefix) => {
        const usage = this.#admit(pk, "read");
        const items = await store.query(pk, prefix);
        const bytes = items.reduce((sum, item) => sum + storedSize(usage, item), 0);
        this.#use(usage, "read", bytes);
        return items;
      },
      put: (item, when) => this.#write(item, item, () => store.put(item, when)),
      delete: (key, when) => this.#write(key, undefined, () => store.delete(key, when)),
    };
  }

  /** A write is billed by the larger of the old item and the new, even if its condition fails. */
  async #write({ pk, sk }: Key, item: Item | undefined, write: () => Promise<boolean>): Promise<boolean> {
    const usage = this.#admit(pk, "write");
    const written = await write();
    const bytes = item ? sizeOfAttributes(item) : 0;
    this.#use(usage, "write", Math.max(bytes, usage.sizes.get(sk)?.bytes ?? 0));
    if (written && item) usage.sizes.set(sk, { rev: item.rev, bytes });
    else if (written) usage.sizes.delete(sk);
    return written;
  }

  #admit(pk: string, kind: keyof Units): Usage {
    const second = Math.floor(this.timeline.now() / SECOND);
    let usage = this.#partitions.get(pk);
    if (!usage) {
      usage = { second, used: { read: 0, write: 0 }, busiest: { read: 0, write: 0 }, sizes: new Map() };
      this.#partitions.set(pk, usage);
    } else if (usage.second !== second) {
      usage.second = second;
      usage.used = { read: 0, write: 0 };
    }
    if (usage.used[kind] < PARTITION_LIMITS[kind]) return usage;
    this.throttled++;
    throw new ThrottlingException(pk);
  }

  #use({ used, busiest }: Usage, kind: keyof Units, bytes: number): void {
    const units = Math.ceil(bytes / BYTES_PER_UNIT[kind]) || 1;
    used[kind] += units;
    busiest[kind] = Math.max(busiest[kind], used[kind]);
    this.onUse?.(units);
  }
}

function storedSize({ sizes }: Usage, item: Item): number {
  const known = sizes.get(item.sk);
  if (known && known.rev === item.rev) return known.bytes;
  const bytes = sizeOfAttributes(item);
  sizes.set(item.sk, { rev: item.rev, bytes });
  return bytes;
}

/** Tries a throttled request again as the deployed client does: after a random, doubling wait, until its deadline. */
export async function withSdkRetries<T>(clock: Clock, random: Random, request: () => Promise<T>): Promise<T> {
  const deadline: Millis = clock.now() + AWS_DEADLINE;
  for (let attempt = 1; ; attempt++) {
    try {
      return await request();
    } catch (error) {
      if (!(error instanceof ThrottlingException) || attempt === RETRIES.attempts) throw error;
      const wait = random() * RETRIES.firstWait * 2 ** (attempt - 1);
      await clock.sleep(Math.min(wait, deadline - clock.now()));
      if (clock.now() >= deadline) throw error;
    }
  }
}
