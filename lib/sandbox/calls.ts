import type { Millis } from "../core/util/time.ts";
import type { HttpRequest, HttpResponse, HttpStream, Random } from "../runtime/runtime.ts";
import type { Item } from "../runtime/store.ts";
import { type HeldResponse, isHeld } from "./held.ts";
import type { Loop } from "./scheduler.ts";
import { type Feed, feedOf, Inbox, type StreamedResponse } from "./streams.ts";

export type FunctionName = "webhook" | "interruption" | "audit" | "reconciler" | "listener";

export type Service = "store" | "queue" | "secrets" | "clusters" | "github" | "kubernetes";

/** The mean round trip. Each call takes between half of it and one and a half times it. */
export const LATENCY: Readonly<Record<Service, Millis>> = {
  store: 5,
  queue: 30,
  secrets: 20,
  clusters: 50,
  github: 150,
  kubernetes: 10,
};

export const NO_LATENCY: typeof LATENCY = {
  store: 0,
  queue: 0,
  secrets: 0,
  clusters: 0,
  github: 0,
  kubernetes: 0,
};

export interface Call {
  service: Service;
  /** The method of the runtime's interface, or the HTTP method. */
  operation: string;
  /** The item's key, the pool, the secret, the cluster or the URL. */
  target: string;
  request?: HttpRequest;
  /** What a put would store. */
  item?: Item;
  /** The round trip, if it is not the service's usual one. */
  latency?: Millis;
}

export interface Invocation {
  function: FunctionName;
  requestId: string;
}

/** The container that makes a call. */
export interface Caller {
  readonly invocation: Invocation;
  readonly dead: boolean;
  /** What closes each of its streams and long polls, should it die. */
  readonly connections: Set<() => void>;
  kill(): void;
}

/** What goes wrong with one call, before or after it takes effect. */
export type Mishap = { when: "before" | "after" } & (
  | { kind: "fail"; error?: Error }
  | { kind: "stall"; duration: Millis }
  | { kind: "kill" }
  /** The caller gets this in place of the true answer, which is undefined before the call takes effect. */
  | { kind: "answer"; answer(actual: unknown): unknown }
);

export type Interfere = (call: Call, invocation: Invocation) => Mishap | undefined;

/** What an effect gives when the other side stays silent. The caller then waits out the request's timeout. */
export const NO_ANSWER = Symbol("no answer");

export type Effect<T> = () => T | typeof NO_ANSWER | Promise<T | typeof NO_ANSWER>;

/** The one place that every call from a handler to the outside goes through. */
export class Calls {
  /** Asked about each call as it is made. */
  interfere: Interfere | undefined;
  /** Told of each call as it takes effect, with its true answer. */
  observe: ((call: Call, invocation: Invocation, answer: unknown) => void) | undefined;
  readonly #loop: Loop;
  readonly #random: Random;
  readonly #latency: Readonly<Record<Service, Millis>>;

  constructor(loop: Loop, random: Random, latency = LATENCY) {
    this.#loop = loop;
    this.#random = random;
    this.#latency = latency;
  }

  /** Never settles for a caller that has died, though a call that it had already sent still takes effect. */
  make<T>(caller: Caller, call: Call, effect: Effect<T>): Promise<T> {
    return new Promise((resolve, reject) => {
      if (caller.dead) return;
      const { invocation } = caller;
      const mishap = this.interfere?.(call, invocation);
      const leg = this.#leg(call);
      const deadline = this.#loop.now() + (call.request?.timeout ?? Infinity);
      const answer = (delay: Millis, settle: () => void) =>
        this.#loop.resume(delay, () => {
          cancelTimeout?.();
          if (!caller.dead) settle();
        });
      const cancelTimeout: (() => void) | undefined =
        call.request && answer(call.request.timeout, () => reject(timedOut(call)));

      /** One way of the round trip: it goes on after a delay, unless the mishap ends it there. */
      const travel = (when: Mishap["when"], arrive: (delay: Millis) => void, actual?: T) => {
        if (mishap?.when !== when) arrive(leg);
        else if (mishap.kind === "stall") arrive(leg + mishap.duration);
        // A long poll can outlast its invocation, and the next one is not the one to be killed.
        else if (mishap.kind === "kill") {
          if (caller.invocation === invocation) caller.kill();
        } else if (mishap.kind === "answer") answer(leg, () => resolve(mishap.answer(actual) as T));
        else answer(leg, () => reject(mishap.error ?? new Error(`${describe(call)} failed (injected)`)));
      };

      const respond = (value: T | typeof NO_ANSWER) => {
        this.observe?.(call, invocation, value);
        if (value !== NO_ANSWER) travel("after", (back) => answer(back, () => resolve(value)), value);
      };

      travel("before", (out) =>
        this.#loop.perform(out, async () => {
          try {
            const value = await effect();
            if (isHeld(value)) this.#hold(caller, deadline, value, (response) => respond(response as T));
            else respond(value);
          } catch (error) {
            travel("after", (back) => answer(back, () => reject(error)));
          }
        }),
      );
    });
  }

  /** The opening is a call like any other. Afterwards each line takes one way of a round trip. */
  async open(
    caller: Caller,
    call: Call & { request: HttpRequest },
    effect: Effect<StreamedResponse>,
  ): Promise<HttpStream> {
    const deadline = this.#loop.now() + call.request.timeout;
    let feed: Feed | undefined;
    let cancelTimeout: (() => void) | undefined;
    const disconnect = (): void => {
      caller.connections.delete(disconnect);
      cancelTimeout?.();
      feed?.close();
    };
    caller.connections.add(disconnect);
    const response = await this.make<StreamedResponse>(caller, call, async () => {
      const answer = await effect();
      if (answer !== NO_ANSWER) feed = answer.feed;
      if (!caller.connections.has(disconnect)) disconnect();
      return answer;
    }).catch((error: unknown) => {
      disconnect();
      throw error;
    });
    const leg = this.#leg(call);
    const carry = (arrive: () => void) => this.#loop.resume(leg, () => caller.dead || arrive());
    const inbox = new Inbox(carry, disconnect);
    cancelTimeout = this.#loop.after(deadline - this.#loop.now(), () => inbox.end(timedOut(call)));
    feedOf(response).follow(inbox);
    return { status: response.status, lines: inbox.lines(), close: () => inbox.close() };
  }

  sleep(caller: Caller, duration: Millis): Promise<void> {
    return new Promise((resolve) => {
      this.#loop.resume(duration, () => {
        if (!caller.dead) resolve();
      });
    });
  }

  /** Keeps a long poll open until it is answered, or its caller times out or dies. */
  #hold(
    caller: Caller,
    deadline: Millis,
    held: HeldResponse,
    respond: (response: HttpResponse) => void,
  ): void {
    const hangUp = held.hold((response) => {
      disconnect();
      respond(response);
    });
    const disconnect = (): void => {
      caller.connections.delete(disconnect);
      cancelTimeout();
      hangUp();
    };
    const cancelTimeout = this.#loop.after(deadline - this.#loop.now(), disconnect);
    caller.connections.add(disconnect);
    if (caller.dead) disconnect();
  }

  #leg({ service, latency }: Call): Millis {
    return (latency ?? this.#latency[service] * (0.5 + this.#random())) / 2;
  }
}

function describe({ service, operation, target }: Call): string {
  return `${service} ${operation} ${target}`;
}

function timedOut(call: Call): Error {
  return new DOMException(`${describe(call)} got no answer in time`, "TimeoutError");
}
