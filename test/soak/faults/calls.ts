import { MINUTE, type Millis, SECOND } from "../../../lib/core/util/time.ts";
import { poolPartition } from "../../../lib/ledger/item-keys.ts";
import type { HttpResponse } from "../../../lib/runtime/runtime.ts";
import {
  type Call,
  type Invocation,
  type Mishap,
  NO_ANSWER,
  type Service,
} from "../../../lib/sandbox/calls.ts";
import type { Dice } from "../dice.ts";
import type { Trial } from "../trial.ts";
import { Listings } from "./listings.ts";

export type CallFailure =
  | "kill"
  | "fail"
  | "stall"
  | "stale"
  | "partial"
  | "throttle-store"
  | "throttle-partition"
  | "throttle-kubernetes";

/** The rarer a service's calls, the likelier each is hit. */
const ODDS: Record<Service, number> = {
  store: 0.004,
  queue: 0.02,
  github: 0.03,
  kubernetes: 0.02,
  secrets: 0.15,
  clusters: 0.15,
};
const LONGEST_STALL = 100 * SECOND;
/** A dead or stalled holder's lease runs out, and the next audit wakes the pool. */
const RECOVERY = LONGEST_STALL + MINUTE;
/** Only a late warning's first delivery may fail, so that its retry is in time. */
const WARNING_SPARED_AFTER = 45 * SECOND;

const TOO_MANY_REQUESTS: HttpResponse = {
  status: 429,
  headers: { "content-type": "text/plain", "retry-after": "1" },
  body: "Too many requests, please try again later.\n",
};

/** Decides what goes wrong with each call that a handler makes. */
export class CallFaults {
  private readonly until = new Map<CallFailure, Millis>();
  private readonly listings: Listings;
  private readonly hotPartition: string;

  constructor(
    private readonly trial: Trial,
    private readonly dice: Dice,
  ) {
    this.hotPartition = dice.pick(["shared", "pools", ...Object.keys(trial.setup.pools).map(poolPartition)]);
    this.listings = new Listings(trial, dice);
    trial.world.host.calls.interfere = (call, invocation) => {
      trial.emit("call", call, invocation);
      return this.mishap(call, invocation);
    };
    trial.on(
      "effect",
      (_call, _invocation, answer) => answer === NO_ANSWER && trial.fire("kubernetes outage"),
    );
    this.countExpiredLeases();
  }

  begin(failure: CallFailure, duration: Millis): void {
    this.until.set(failure, Math.max(this.trial.now + duration, this.until.get(failure) ?? 0));
    const hindersSight = ["stale", "partial", "throttle-kubernetes"].includes(failure);
    this.trial.hinder(hindersSight ? "seeing" : "running", duration + (hindersSight ? 0 : RECOVERY));
  }

  private strikes(failure: CallFailure, odds: number): boolean {
    return this.trial.now < (this.until.get(failure) ?? 0) && this.dice.chance(odds);
  }

  private mishap(call: Call, invocation: Invocation): Mishap | undefined {
    const { trial } = this;
    const mishap = this.breakdown(call, invocation);
    if (mishap) {
      trial.injected.add(invocation.requestId);
      return mishap;
    }
    if (!call.request) return undefined;
    if (call.service === "kubernetes" && this.strikes("throttle-kubernetes", 0.6)) {
      trial.fire("throttle kubernetes", describe(call, invocation));
      return { when: "before", kind: "answer", answer: () => TOO_MANY_REQUESTS };
    }
    if (this.strikes("stale", 0.7)) return this.listings.distort("stale", call);
    return this.strikes("partial", 0.7) ? this.listings.distort("partial", call) : undefined;
  }

  private breakdown(call: Call, invocation: Invocation): Mishap | undefined {
    const { trial, dice } = this;
    if (this.carriesLateWarning(call, invocation)) return undefined;
    for (const kind of ["kill", "fail"] as const) {
      if (!this.strikes(kind, ODDS[call.service])) continue;
      const when = dice.pick(["before", "after"] as const);
      trial.fire(`${kind}-${when} ${call.service}`, describe(call, invocation));
      return { kind, when };
    }
    if (this.strikes("stall", ODDS[call.service] / 2)) {
      const when = dice.pick(["before", "after"] as const);
      const duration = dice.between(MINUTE, LONGEST_STALL);
      trial.fire(`stall ${when}`, `${describe(call, invocation)} for ${duration} ms`);
      trial.emit("stall", invocation, duration);
      return { kind: "stall", when, duration };
    }
    if (call.service !== "store") return undefined;
    if (call.target.split("/")[0] === this.hotPartition && this.strikes("throttle-partition", 0.9))
      trial.fire("throttle partition", describe(call, invocation));
    else if (this.strikes("throttle-store", 0.3)) trial.fire("throttle store", describe(call, invocation));
    else return undefined;
    const error = Object.assign(new Error("Throughput exceeds the table's capacity"), {
      name: "ThrottlingException",
    });
    return { kind: "fail", when: "before", error };
  }

  private carriesLateWarning({ target }: Call, invocation: Invocation): boolean {
    if (invocation.function !== "interruption") return false;
    const warning = this.trial.lateWarnings.get(/i-[0-9a-f]+/.exec(target)?.[0] ?? "");
    return warning !== undefined && this.trial.now > warning.at + WARNING_SPARED_AFTER;
  }

  private countExpiredLeases(): void {
    const { trial } = this;
    const stalledUntil = new Map<string, Millis>();
    const leases = new Map<string, { holder: string; requestId: string } | undefined>();
    trial.on("stall", ({ requestId }, duration) => stalledUntil.set(requestId, trial.now + duration));
    trial.on("state", (pool, { lease }, { requestId }) => {
      const last = leases.get(pool);
      if (lease?.holder === last?.holder) return;
      if (lease && last && trial.now < (stalledUntil.get(last.requestId) ?? 0)) {
        trial.fire("stall past-lease", `${requestId} takes ${pool} from ${last.requestId}`);
      }
      leases.set(pool, lease && { holder: lease.holder, requestId });
    });
  }
}

export function describe({ service, operation, target }: Call, { requestId }: Invocation): string {
  return `${requestId} ${service} ${operation} ${target}`;
}
