import { EventEmitter } from "node:events";
import type {
  APIGatewayProxyEventV2,
  APIGatewayProxyStructuredResultV2,
  SQSBatchResponse,
  SQSEvent,
} from "aws-lambda";
import type { Deployment } from "../core/pool.ts";
import { MINUTE, type Millis, SECOND } from "../core/time.ts";
import type { Random, Runtime } from "../runtime.ts";
import { Calls, type Invocation, type Service } from "./calls.ts";
import { type BusEvent, functionUrlEvent, scheduledEvent, type WebhookRequest } from "./events.ts";
import {
  createRuntime,
  type LogLine,
  type MetricsLine,
  type Outside,
  type TotalLine,
} from "./host-runtime.ts";
import { type Failure, type FunctionName, type Handler, Lambda, type Outcome } from "./lambda.ts";
import { SandboxQueue } from "./queue.ts";
import type { Loop } from "./scheduler.ts";

const TIMEOUTS: Record<FunctionName, Millis> = {
  webhook: 10 * SECOND,
  interruption: 30 * SECOND,
  audit: 55 * SECOND,
  reconciler: 120 * SECOND,
  listener: 900 * SECOND,
};

/** Lambda tries a failed asynchronous invocation twice more. */
const RETRY_DELAYS: readonly Millis[] = [MINUTE, 2 * MINUTE];

type Factory<Event, Result> = (runtime: Runtime) => Handler<Event, Result>;

export interface Handlers {
  webhook: Factory<APIGatewayProxyEventV2, APIGatewayProxyStructuredResultV2>;
  interruption: Factory<BusEvent, unknown>;
  audit: Factory<object, unknown>;
  reconciler: Factory<SQSEvent, SQSBatchResponse>;
  listener: Factory<BusEvent, unknown>;
}

export interface HostOptions {
  loop: Loop;
  random: Random;
  deployment: Deployment;
  handlers: Handlers;
  outside: Outside;
  /** Added to every call. Defaults to `LATENCY`. */
  latency?: Record<Service, Millis>;
}

export type FailedInvocation = Failure & Invocation & { at: Millis };

interface HostEvents {
  log: [LogLine];
  metrics: [MetricsLine];
  total: [TotalLine];
  failure: [FailedInvocation];
}

/** Plays Lambda, SQS and EventBridge for the handlers. */
export class Host extends EventEmitter<HostEvents> {
  readonly calls: Calls;
  readonly queue: SandboxQueue;
  /** Whether the schedule invokes the listener. */
  listening = true;
  /** Asked how far ahead each new container's clock is. */
  clockSkew: () => Millis = () => 0;
  /** Asked about each EC2 event: the delay of each copy that arrives. None loses it. */
  eventCopies: ((event: BusEvent) => Millis[]) | undefined;
  readonly #options: HostOptions;
  readonly #functions;
  #deployment: Deployment;

  constructor(options: HostOptions) {
    super();
    const { loop, random, handlers, latency, deployment } = options;
    this.#options = options;
    this.#deployment = deployment;
    this.calls = new Calls(loop, random, latency);
    this.queue = new SandboxQueue(loop, (event) => this.#functions.reconciler.invoke(event));
    this.#functions = {
      webhook: this.#lambda("webhook", handlers.webhook),
      interruption: this.#lambda("interruption", handlers.interruption),
      audit: this.#lambda("audit", handlers.audit),
      reconciler: this.#lambda("reconciler", handlers.reconciler),
      listener: this.#lambda("listener", handlers.listener),
    };
  }

  get deployment(): Deployment {
    return this.#deployment;
  }

  /** Containers made from now on get this deployment. Running invocations finish on the one that they have. */
  deploy(deployment: Deployment, recycle = Object.keys(TIMEOUTS) as FunctionName[]): void {
    this.#deployment = deployment;
    for (const name of recycle) this.#functions[name].recycle();
  }

  /** Fires the audit and the listener each minute, at a random point of it. Returns a function that stops the schedule. */
  startSchedule(): () => void {
    const { loop, random } = this.#options;
    const fire = () => {
      cancel = loop.after(MINUTE, fire);
      // As deployed, neither is retried: the next minute's invocation is the retry.
      void this.audit();
      if (this.listening) void this.listen();
    };
    let cancel = loop.after(Math.floor(random() * MINUTE), fire);
    return () => cancel();
  }

  /** Runs an audit now. */
  audit(): Promise<unknown> {
    return this.#functions.audit.invoke(scheduledEvent(this.#options.loop.now()));
  }

  invokeAudit(event: object): Promise<Outcome<unknown>> {
    return this.#functions.audit.invoke(event);
  }

  /** Invokes the listener now. Settles when that invocation ends, which may take 15 minutes. */
  listen(): Promise<unknown> {
    return this.#functions.listener.invoke(scheduledEvent(this.#options.loop.now()));
  }

  /** Posts to the function URL, which answers 502 for an invocation that failed. */
  async postWebhook(request: WebhookRequest): Promise<{ status: number; body: string }> {
    const outcome = await this.#functions.webhook.invoke(functionUrlEvent(request, this.#options.loop.now()));
    return outcome.kind === "returned"
      ? { status: outcome.value.statusCode ?? 200, body: outcome.value.body ?? "" }
      : { status: 502, body: "Internal Server Error" };
  }

  /** Puts an EC2 event on the bus. */
  putEvent(event: BusEvent): void {
    const deliver = () => void this.#deliver(event, 0);
    if (!this.eventCopies) deliver();
    else for (const delay of this.eventCopies(event)) this.#options.loop.after(delay, deliver);
  }

  async #deliver(event: BusEvent, retries: number): Promise<void> {
    const outcome = await this.#functions.interruption.invoke(structuredClone(event));
    const delay = RETRY_DELAYS[retries];
    if (outcome.kind === "returned" || delay === undefined) return;
    this.#options.loop.after(delay, () => void this.#deliver(event, retries + 1));
  }

  #lambda<Event, Result>(name: FunctionName, createHandler: Factory<Event, Result>): Lambda<Event, Result> {
    const { loop, random, outside } = this.#options;
    return new Lambda({
      name,
      timeout: TIMEOUTS[name],
      loop,
      createHandler,
      createRuntime: (caller) =>
        createRuntime(caller, {
          deployment: this.#deployment,
          timeline: loop,
          skew: this.clockSkew(),
          random,
          outside,
          calls: this.calls,
          queue: this.queue,
          onLog: (line) => this.emit("log", line),
          onMetrics: (line) => this.emit("metrics", line),
          onTotal: (line) => this.emit("total", line),
        }),
      onFailure: (failure, invocation) => this.emit("failure", { ...failure, ...invocation, at: loop.now() }),
    });
  }
}
