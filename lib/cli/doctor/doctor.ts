import type { Millis } from "../../core/util/time.ts";
import { CHECKS, type Check, type Finding, namespaceSubject, needs } from "../../diagnostics/doctor/finding.ts";
import type { PoolOverview } from "../../diagnostics/inspect.ts";
import { checkAws } from "./aws.ts";
import { checkClusters, checkScopes } from "./links.ts";
import { checkLabels, checkPool } from "./pools.ts";
import { smokeTest } from "./smoke.ts";
import { SCHEDULE_RULE, type Target } from "../backend/backend.ts";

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

export async function diagnose(target: Target, options: DoctorOptions = {}): Promise<Diagnosis> {
  const { progress = () => {} } = options;
  const { pools, installation } = await target.inspect("overview");
  const links = await Promise.all([
    checkScopes(target, pools, progress),
    checkClusters(target, pools, progress),
    checkAws(target),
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
    pools.map((pool) => checkPool(target, pool, { installation, blocker, onWait })),
  );
  findings.push(...ofPools.flat());

  if (options.smoke) {
    const smoke = async (pool: PoolOverview): Promise<Finding> => {
      const blocked = blocker(pool, LAUNCH_NEEDS);
      const verdict = blocked
        ? needs(blocked)
        : await smokeTest(target, pool.name, options.wait ?? pool.startTimeout, progress);
      return { check: "smoke", subject: pool.name, ...verdict };
    };
    // Each must clear its order before another's error ends the command.
    const tests = pools.map(smoke);
    await Promise.allSettled(tests);
    findings.push(...(await Promise.all(tests)));
  }
  findings.sort((a, b) => CHECKS.indexOf(a.check) - CHECKS.indexOf(b.check));
  return { healthy: findings.every(({ result }) => result !== "failed"), findings };
}

function bearsOn({ check, subject }: Finding, { name, home }: PoolOverview): boolean {
  const subjects: Partial<Record<Check, string[]>> = {
    credentials: [home.scope],
    permissions: [home.scope],
    "rate-limit": [home.scope],
    cluster: [home.cluster],
    authentication: [home.cluster],
    rbac: [namespaceSubject(home)],
    "event-rules": [SCHEDULE_RULE],
  };
  return (subjects[check] ?? [name]).includes(subject);
}
