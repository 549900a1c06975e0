import { type Millis, SECOND } from "../../../lib/core/time.ts";
import { sizeOfAttributes } from "../../../lib/ledger/memory-store.ts";
import type { Item } from "../../../lib/ledger/store.ts";
import type { Call, Invocation } from "../../../lib/sandbox/calls.ts";
import type { World } from "../../../lib/sandbox/world.ts";

const READ_UNIT = 4096;
const WRITE_UNIT = 1024;

export class Sums extends Map<string, number> {
  add(key: string, amount = 1): void {
    this.set(key, (this.get(key) ?? 0) + amount);
  }

  get total(): number {
    return [...this.values()].reduce((sum, each) => sum + each, 0);
  }

  get most(): number {
    return [...this.values()].reduce((most, each) => Math.max(most, each), 0);
  }
}

/** Counts what AWS and GitHub would count of a world's calls, from now on. Sums are by function and kind of item. */
export class Meter {
  readonly reads = new Sums();
  readonly writes = new Sums();
  /** By partition and second. */
  readonly readRates = new Sums();
  readonly writeRates = new Sums();
  /** By service. */
  readonly calls = new Sums();
  /** By route. */
  readonly github = new Sums();
  historyBytes = 0;
  logBytes = 0;
  private readonly spans = new Map<string, { name: string; from: Millis; to: Millis }>();
  private readonly sizes = new WeakMap<Item, number>();
  private readonly storedSizes = new Map<string, number>();

  constructor(private readonly world: World) {
    const { host, scheduler } = world;
    const touch = ({ requestId, function: name }: Invocation): void => {
      const now = scheduler.now();
      const span = this.spans.get(requestId);
      if (span) span.to = now;
      else this.spans.set(requestId, { name, from: now, to: now });
    };
    host.calls.interfere = (_call, invocation) => void touch(invocation);
    host.calls.observe = (call, invocation, answer) => {
      touch(invocation);
      this.calls.add(call.service);
      if (call.service === "store") this.countUnits(call, invocation, answer);
      if (call.service === "github") this.github.add(routeOf(call));
    };
    for (const kind of ["log", "metrics", "total"] as const) {
      host.on(kind, (line) => {
        this.logBytes += JSON.stringify(line).length;
      });
    }
  }

  get invocations(): number {
    return this.spans.size;
  }

  /** By function: the time from each invocation's first call to its last. */
  get seconds(): Sums {
    const seconds = new Sums();
    for (const { name, from, to } of this.spans.values()) seconds.add(name, (to - from) / SECOND);
    return seconds;
  }

  private countUnits({ operation, target, item }: Call, invocation: Invocation, answer: unknown): void {
    const [partition = "", sortKey = ""] = target.split("/");
    const kind = `${invocation.function} ${operation} ${partition.split("#")[0]}/${sortKey.split(/[#-]/)[0]}`;
    const second = `${partition} ${Math.floor(this.world.scheduler.now() / SECOND)}`;
    if (operation === "get" || operation === "query") {
      const items = [answer ?? []].flat() as Item[];
      const units = Math.ceil(items.reduce((sum, each) => sum + this.sizeOf(each), 0) / READ_UNIT) || 1;
      this.reads.add(kind, units);
      this.readRates.add(second, units);
      return;
    }
    // A write is billed by the larger of the old item and the new, even if its condition fails.
    const size = item ? sizeOfAttributes(item) : 0;
    const units = Math.ceil(Math.max(size, this.storedSizes.get(target) ?? 0) / WRITE_UNIT) || 1;
    if (answer === true) this.storedSizes.set(target, size);
    if (partition.startsWith("history#")) this.historyBytes += size;
    this.writes.add(answer ? kind : `${kind} refused`, units);
    this.writeRates.add(second, units);
  }

  private sizeOf(item: Item): number {
    const size = this.sizes.get(item) ?? sizeOfAttributes(item);
    this.sizes.set(item, size);
    return size;
  }
}

function routeOf({ operation, target }: Call): string {
  return `${operation} ${new URL(target).pathname.replace(/repos\/[^/]+\/[^/]+/, "repos/R").replace(/\d{2,}/g, "N")}`;
}
