import { budgetFor } from "../clients/kubernetes/disruption-budget.ts";
import { check } from "../config/check.ts";
import { toMillis } from "../config/millis.ts";
import { valueOrThrow } from "../config/mistakes.ts";
import { resolveDeployment } from "../config/resolve.ts";
import type { Config } from "../config/schema.ts";
import { poolFinder } from "../core/model/names.ts";
import type { Deployment, Pool } from "../core/model/pool.ts";
import { runnerGroupOf, scopeOf } from "../core/model/scope.ts";
import type { Millis } from "../core/util/time.ts";
import type { Store } from "../runtime/store.ts";
import { Attempts } from "./attempts.ts";
import { MemoryStore } from "./aws/memory-store.ts";
import { Throughput } from "./aws/throughput.ts";
import type { FunctionName } from "./calls.ts";
import type { SandboxCluster } from "./cluster/cluster.ts";
import { SandboxClusters } from "./clusters.ts";
import { type Credentials, credentialsFor } from "./credentials.ts";
import { DEFAULT_GROUP } from "./github/directory.ts";
import { SandboxGitHub } from "./github/github.ts";
import { GitHubHosts } from "./github/hosts.ts";
import type { Quirks } from "./github/types.ts";
import { HANDLERS } from "./handlers.ts";
import { type FailedInvocation, Host } from "./host.ts";
import type { LogLine, MetricsLine, TotalLine } from "./host-runtime.ts";
import { pausedIn, summarise } from "./ledger-summary.ts";
import { Meters } from "./meters.ts";
import { simulatedOutside, watchedStore } from "./outside.ts";
import { randomStreams } from "./random.ts";
import {
  errorFigures,
  holdsRaised,
  jobFigures,
  minutes,
  nodeFigures,
  type PoolResult,
  type Result,
  waitFigures,
} from "./result.ts";
import { Runners } from "./runners.ts";
import { act } from "./scenario/actions.ts";
import { type EventInput, eventSchema, type ScenarioEvent } from "./scenario/event-schema.ts";
import { type SandboxConfig, sandboxConfig, type WorldSettings, worldSettings } from "./scenario/settings.ts";
import { scheduleEvent } from "./scenario/timing.ts";
import { Scheduler } from "./scheduler.ts";

/** A fixed instant, so that a seed's output never changes. */
export const START: Millis = Date.UTC(2027, 0, 4, 9);
export const DEPLOYMENT_ID = "sandbox";

export interface WorldOptions {
  config: SandboxConfig;
  /** Those that will be deployed. Events may name their pools and clusters from the start. */
  later?: readonly SandboxConfig[];
  /** Default: 1. */
  seed?: number;
  world?: WorldSettings;
  quirks?: Partial<Quirks>;
  /** An empty store. Default: one in memory. */
  store?: Store;
  /** Virtual milliseconds per real one. Default: as fast as possible. */
  speed?: number;
  /** Default: `START`. */
  start?: Millis;
}

export type Action = Omit<EventInput, "at" | "every" | "until">;

export function createWorld(options: WorldOptions): World {
  return new World(options);
}

/** The real handlers between a simulated GitHub and simulated clusters, on a virtual clock. */
export class World {
  readonly scheduler: Scheduler;
  readonly host: Host;
  /** The host of the top-level `github.url`. */
  readonly github: SandboxGitHub;
  /** They have the scopes of `config` and `later`. Any other takes `addScope`. */
  readonly githubs: GitHubHosts;
  readonly clusters: SandboxClusters;
  /** The one that the first configuration names at its top level. */
  readonly cluster: SandboxCluster;
  readonly runners: Runners;
  readonly attempts: Attempts;
  /** The store itself or, when another was given, a copy of it. */
  readonly ledger = new MemoryStore();
  readonly throughput: Throughput;
  /** Change one to rotate it. */
  readonly secrets: Credentials["secrets"];
  readonly logs: LogLine[] = [];
  readonly metrics: MetricsLine[] = [];
  readonly totals: TotalLine[] = [];
  readonly failures: FailedInvocation[] = [];
  /** The names of the runners that `interrupt` actions picked. */
  readonly interrupted: string[] = [];
  readonly #meters: Meters;
  readonly #allowsListener: boolean;
  readonly #pools = new Map<string, Pool>();

  constructor({
    config: input,
    later = [],
    seed = 1,
    world,
    quirks,
    store,
    speed,
    start = START,
  }: WorldOptions) {
    const config = valueOrThrow(check(input, sandboxConfig));
    const settings = valueOrThrow(check(world, worldSettings));
    const coming = later.map((each) => valueOrThrow(check(each, sandboxConfig)));
    const scopes = [config, ...coming]
      .flatMap(({ pools }) => Object.values(pools))
      .map(({ github }) => github.url);
    const credentials = credentialsFor(config.github.url, scopes);
    const stream = randomStreams(seed);
    const timeline = new Scheduler({ start, speed });
    this.scheduler = timeline;
    this.secrets = credentials.secrets;
    const githubAt = (url: string): SandboxGitHub =>
      new SandboxGitHub({
        ...credentials.at(scopeOf(url).origin),
        timeline,
        random: stream(),
        url,
        deliver: async (delivery) => (await this.host.postWebhook(delivery)).status,
        connect: toMillis(settings.connect),
        pickup: toMillis(settings.pickup),
        oldestFirst: settings.jobOrder === "oldest-first",
        quirks,
      });
    this.github = githubAt(config.github.url);
    const otherHosts = new Map(scopes.map((url) => [scopeOf(url).origin, url]));
    otherHosts.delete(this.github.origin);
    this.githubs = new GitHubHosts(this.github, [...otherHosts.values()].map(githubAt));
    for (const url of scopes) this.githubs.at(url).addScope(url);
    for (const [name, repositories] of Object.entries(settings.groups))
      for (const url of new Set(scopes)) this.githubs.at(url).putRunnerGroup({ name, repositories }, url);
    this.clusters = new SandboxClusters(
      {
        timeline,
        startRunner: this.githubs.startRunner,
        emit: (event) => this.host.putEvent(event),
        podStart: toMillis(settings.podStart),
        podsPerNode: settings.podsPerNode,
        nodeStart: toMillis(settings.nodeStart),
        nodeKeep: toMillis(settings.nodeKeep),
      },
      stream,
    );
    this.cluster = this.clusters.add(config.cluster);
    const { githubs, clusters, secrets } = this;
    this.runners = new Runners(githubs, clusters);
    this.attempts = new Attempts(timeline, githubs, clusters);
    this.#meters = new Meters(timeline, this.runners, githubs, clusters);
    const watched = watchedStore(store ?? this.ledger, this.ledger, (item) => {
      const state = pausedIn(item);
      if (state) this.#meters.pool(state.pool).paused.set(state.paused);
    });
    this.throughput = new Throughput(timeline);
    for (const each of [config, ...coming]) this.#provideFor(each);
    this.host = new Host({
      loop: timeline,
      random: stream(),
      deployment: this.#prepare(config),
      handlers: HANDLERS,
      outside: simulatedOutside({
        timeline,
        githubs,
        clusters,
        secrets,
        store: this.throughput.limit(watched),
      }),
      concurrency: settings.concurrency,
    });
    this.host.on("log", (line) => this.logs.push(line));
    this.host.on("metrics", (line) => this.metrics.push(line));
    this.host.on("total", (line) => this.totals.push(line));
    this.host.on("failure", (failure) => this.failures.push(failure));
    this.#allowsListener = settings.listener;
    this.host.listening = settings.listener && config.listener;
    this.host.startSchedule();
  }

  get meters(): Meters {
    return this.#meters;
  }

  /** Those of every configuration, each as it was last deployed or will first be. */
  get pools(): Pool[] {
    return [...this.#pools.values()];
  }

  clusterNamed(key: string): SandboxCluster {
    return this.clusters.named(key);
  }

  addConfiguredRunnerGroups(): void {
    for (const pool of this.host.deployment.pools) {
      const { scope } = pool.target;
      this.githubs.at(scope).putRunnerGroup({ name: runnerGroupOf(pool) ?? DEFAULT_GROUP.name }, scope);
    }
  }

  /** Takes a duration such as `"5m"`, or milliseconds. */
  runFor(duration: string | Millis): Promise<void> {
    return this.scheduler.runFor(typeof duration === "string" ? toMillis(duration) : duration);
  }

  /** Does a scenario's action now. Returns a function that ends it, if it is a condition. */
  apply(action: Action): () => void {
    return this.#act(this.#parse({ at: "0s", ...action }));
  }

  /** Takes a scenario's events, whose times are counted from now. */
  schedule(events: readonly EventInput[]): void {
    const schema = eventSchema([...this.#pools.keys()], this.clusters.keys);
    for (const input of events) {
      const event = valueOrThrow(check(input, schema));
      scheduleEvent(this.scheduler, event, () => this.#act(event));
    }
  }

  /** Functions left out of `recycle` keep their warm containers, and so the old configuration in those. */
  deploy(input: SandboxConfig, recycle?: FunctionName[]): void {
    const config = valueOrThrow(check(input, sandboxConfig));
    this.host.listening = this.#allowsListener && config.listener;
    this.host.deploy(this.#prepare(config), recycle);
  }

  result(): Result {
    const { githubs } = this;
    const { clusters } = this;
    return {
      jobs: jobFigures(githubs.jobs, clusters.total("lostJobs")),
      pools: Object.fromEntries([...this.#pools.keys()].map((name) => [name, this.#poolResult(name)])),
      killedBusy: clusters.total("killedBusy"),
      leaked: this.runners.leaks().length,
      foreignTouched: githubs.total("foreignWrites") + clusters.total("foreignWrites"),
      startedAfterWarning: this.attempts.startedAfterWarning.length,
      calls: {
        github: githubs.total("requests"),
        registrations: githubs.total("registrations"),
        kubernetesWrites: clusters.total("writes"),
      },
      errors: errorFigures(this.failures, this.logs, this.host.queue.deadLetters.length),
    };
  }

  #poolResult(name: string): PoolResult {
    const meter = this.#meters.pool(name);
    const presences = this.runners.live(name).map((pod) => this.runners.presence(pod));
    const { faults, interruptions, paused } = summarise(this.ledger.items(), name);
    const owns = poolFinder(DEPLOYMENT_ID, [name]);
    const { waitMean, waitP95 } = waitFigures(this.githubs.jobs.filter((job) => owns(job.runnerName ?? "")));
    return {
      idle: presences.filter((presence) => presence === "idle").length,
      busy: presences.filter((presence) => presence === "busy").length,
      launched: meter.launched,
      peak: meter.peak,
      secondsBelowMin: meter.belowMinimum.seconds,
      faults,
      interruptions,
      pausedSeconds: meter.paused.seconds,
      paused,
      waitMean,
      waitP95,
      jobMinutes: minutes(this.attempts.timeIn(name)),
      ...nodeFigures(this.clusters.nodesOf(name), this.scheduler.now()),
      said: holdsRaised(this.logs, name),
    };
  }

  /** Makes the clusters that a configuration names, and notes its pools. */
  #provideFor(config: Config): Deployment {
    const deployment = { id: DEPLOYMENT_ID, installation: DEPLOYMENT_ID, ...resolveDeployment(config) };
    for (const pool of deployment.pools) {
      if (!this.#pools.has(pool.name)) this.#pools.set(pool.name, pool);
      this.clusters.addTarget(pool.target);
    }
    for (const key of [config.cluster, ...Object.keys(config.clusters ?? {})]) this.clusters.add(key);
    return deployment;
  }

  #prepare(config: Config): Deployment {
    const deployment = this.#provideFor(config);
    const { pools } = deployment;
    for (const pool of pools) {
      this.#pools.set(pool.name, pool);
      const budget = budgetFor([pool]);
      if (budget) this.clusters.named(pool.target.cluster).budgets.apply(budget);
    }
    for (const name of this.#pools.keys()) {
      this.#meters.pool(name).setMinimum(pools.find((pool) => pool.name === name)?.minRunners ?? 0);
    }
    return deployment;
  }

  #parse(input: EventInput): ScenarioEvent {
    return valueOrThrow(check(input, eventSchema([...this.#pools.keys()], this.clusters.keys)));
  }

  #act(event: ScenarioEvent): () => void {
    const { scheduler, githubs, clusters, runners, host, interrupted } = this;
    const { pools } = host.deployment;
    return act(
      {
        timeline: scheduler,
        githubs,
        clusters,
        runners,
        pools,
        onInterrupt: (pod) => interrupted.push(pod.name),
        deploy: (config) => {
          for (const { github } of Object.values(config.pools)) githubs.at(github.url).addScope(github.url);
          this.deploy(config);
          this.addConfiguredRunnerGroups();
        },
      },
      event,
    );
  }
}
