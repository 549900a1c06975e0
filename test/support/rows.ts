import type { RegistrationFacts, Runner, RunnerJob } from "../../lib/core/model/runner.ts";
import type { Snapshot } from "../../lib/core/model/snapshot.ts";
import { HOUR, MINUTE } from "../../lib/core/util/time.ts";

export const NOW = Date.parse("2027-01-02T08:00:00Z");
export const LAUNCH = NOW - HOUR;

/** A row that has its pod and its config, and of which nothing has been observed. Later facts win. */
export function row(...facts: Partial<Runner>[]): Runner {
  const runner: Runner = {
    name: "runner",
    target: { cluster: "ci", namespace: "runners", scope: "https://github.com/acme" },
    launchedAt: LAUNCH,
    template: "template",
    launch: { stage: "launched", podAt: LAUNCH, secretAt: LAUNCH },
  };
  return Object.assign(runner, ...facts);
}

export const pod = (facts = {}) => ({ pod: { uid: "uid", version: "1", over: false, ...facts } });
export const node = (facts = {}) => ({ node: { instance: "i-1", seenAt: LAUNCH, ...facts } });
export const job = (facts: Partial<Pick<RunnerJob, "completed" | "heardAt">> = {}) => ({
  job: { id: 1, repository: "acme/app", runId: 1, attempt: 1, heardAt: NOW, ...facts },
});
export const registration = (state: RegistrationFacts["state"], facts = {}) => ({
  registration: { id: 1, state, since: LAUNCH + MINUTE, ...facts },
});

export const PLANNED = { launch: { stage: "planned" } } as const;
export const CREATED = { launch: { stage: "created", podAt: LAUNCH } } as const;
export const RUNNING = pod({ startedAt: LAUNCH });
export const ONLINE = registration("online", { firstOnlineAt: LAUNCH + MINUTE });

/** Its runner container ran, and has ended. */
export const stopped = (cause, at, facts = {}) =>
  pod({ startedAt: LAUNCH, over: true, stop: { cause, at, detail: "" }, ...facts });
export const completed = (conclusion, at, facts = {}) =>
  job({ heardAt: at, completed: { conclusion, at, ...facts } });
export const retiring = (cause, at = NOW) => ({ retirement: { cause, at } });
export const ended = (kind, cause, at) => ({ ending: { kind, cause, at }, endedAt: at });

export function snapshot(parts: Partial<Snapshot> = {}): Snapshot {
  return {
    target: row().target,
    memory: { configuredAt: NOW, limit: { rounds: 0 } },
    overrides: {},
    openCircuits: {},
    health: { outages: [] },
    runners: [],
    jobs: [],
    faults: [],
    losses: [],
    scaleSets: [],
    overflows: [],
    instances: new Map(),
    ...parts,
  };
}
