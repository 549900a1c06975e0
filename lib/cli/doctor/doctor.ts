import { SCHEDULE_RULE } from "../../clients/aws/settings.ts";
import type { Millis } from "../../core/util/time.ts";
import {
  CHECKS,
  type Check,
  type Finding,
  namespaceSubject,
  needs,
} from "../../diagnostics/doctor/finding.ts";
import type { PoolOverview } from "../../diagnostics/inspect.ts";
import type { Backend } from "../backend/backend.ts";
import { checkAws } from "./aws.ts";
import { checkClusters, checkScopes } from "./links.ts";
import { checkLabels, checkPool } from "./pools.ts";
import { smokeTest } from "./smoke.ts";

/** Without these no runner starts. */
const LAUNCH_NEEDS: Check[] = [
  "credentials",
  "permissions",
  "runner-group",
  "cluster",
  "authentication",
  "rbac",
  "pod",
  "reconciler",
  "scale-set",
];

export interface DoctorOptions {
  smoke?: boolean;
  /** For a smoke test's runner. Default: its pool's `startTimeout`. */
  wait?: Millis;
  progress?(text: string): void;
}

export interface Diagnosis {
  /** No check failed. */
  healthy: boolean;
  findings: Finding[];
}

export async function diagnose(backend: Backend, options: DoctorOptions = {}): Promise<Diagnosis> {
  const { progress = () => {} } = options;
  const { pools, installation } = await backend.overview();
  const links = await Promise.all([
    checkScopes(backend, pools, progress),
    checkClusters(backend, pools, progress),
    checkAws(backend),
  ]);
  const findings = [...links.flat(), ...checkLabels(pools)];
  const blocker = (pool: PoolOverview, checks: Check[]): Check | undefined =>
    findings.find((each) => each.result === "failed" && checks.includes(each.check) && bearsOn(each, pool))
      ?.check;

  let waiting = false;
  const onWait = (): void => {
    if (!waiting) progress("Waiting for the functions' next pass, which can take a minute");
    waiting = true;
  };
  const ofPools = await Promise.all(
    pools.map((pool) => checkPool(backend, pool, { installation, blocker, onWait })),
  );
  findings.push(...ofPools.flat());

  if (options.smoke) {
    const smoke = async (pool: PoolOverview): Promise<Finding> => {
      const blocked = blocker(pool, LAUNCH_NEEDS);
      const verdict = blocked
        ? needs(blocked)
        : await smokeTest(backend, pool.name, options.wait ?? pool.startTimeout, progress);
      return { check: "smoke", subject: pool.name, ...verdict };
    };
    // Each must clear its override before another's error ends the command.
    const tests = pools.map(smoke);
    await Promise.allSettled(tests);
    findings.push(...(await Promise.all(tests)));
  }
  findings.sort((a, b) => CHECKS.indexOf(a.check) - CHECKS.indexOf(b.check));
  return { healthy: findings.every(({ result }) => result !== "failed"), findings };
}

function bearsOn({ check, subject }: Finding, { name, target }: PoolOverview): boolean {
  const subjects: Partial<Record<Check, string[]>> = {
    credentials: [target.scope],
    permissions: [target.scope],
    "rate-limit": [target.scope],
    cluster: [target.cluster],
    authentication: [target.cluster],
    rbac: [namespaceSubject(target)],
    "event-rules": [SCHEDULE_RULE],
  };
  return (subjects[check] ?? [name]).includes(subject);
}
