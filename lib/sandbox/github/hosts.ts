import type { StartRunner } from "../runner-process.ts";
import type { SandboxGitHub } from "./github.ts";
import { hostOf } from "./jit-config.ts";
import type { GitHubCounters, JobOptions, JobTruth, RegistrationTruth, RunnerChange } from "./types.ts";

/** Several simulated GitHubs, by origin. They share nothing, not even a series of ids. */
export class GitHubHosts {
  readonly all: readonly SandboxGitHub[];

  constructor(
    readonly first: SandboxGitHub,
    others: readonly SandboxGitHub[],
  ) {
    this.all = [first, ...others];
  }

  /** Takes any URL on the host. */
  at(url: string): SandboxGitHub {
    const { origin } = new URL(url);
    const github = this.all.find((each) => each.origin === origin);
    if (!github) throw new Error(`The sandbox has no GitHub at ${origin}`);
    return github;
  }

  serving(url: string): SandboxGitHub | undefined {
    return this.all.find((github) => github.serves(url));
  }

  readonly startRunner: StartRunner = (options) =>
    this.at(hostOf(options.jitConfig) ?? this.first.origin).startRunner(options);

  /** `repository` may also be a URL, which names the host. */
  queueJobs(options: JobOptions): readonly JobTruth[] {
    const url = URL.parse(options.repository ?? "");
    return url
      ? this.at(url.href).queueJobs({ ...options, repository: url.pathname.slice(1) })
      : this.first.queueJobs(options);
  }

  get jobs(): readonly JobTruth[] {
    return this.all.flatMap(({ jobs }) => jobs);
  }

  get registrations(): readonly RegistrationTruth[] {
    return this.all.flatMap(({ registrations }) => registrations);
  }

  registration(name: string): RegistrationTruth | undefined {
    return this.all.find((github) => github.registration(name))?.registration(name);
  }

  total(counter: keyof GitHubCounters): number {
    return this.all.reduce((sum, { counters }) => sum + counters[counter], 0);
  }

  onChange(listener: (change: RunnerChange) => void): void {
    for (const github of this.all) github.onChange(listener);
  }
}
