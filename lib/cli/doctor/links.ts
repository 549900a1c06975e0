import pLimit from "p-limit";
import type { Target } from "../../core/model/pool.ts";
import {
  type Check,
  type Finding,
  failed,
  namespaceSubject,
  needs,
  POOLS_PER_CHECK,
} from "../../diagnostics/doctor/finding.ts";
import type { PoolOverview } from "../../diagnostics/inspect.ts";
import { messageOf } from "../../runtime/transient-error.ts";
import type { Backend } from "../backend/backend.ts";

/** For GitHub and for the clusters each. A new AWS account may run only ten functions at once. */
const INVOCATIONS_AT_ONCE = 3;

type Progress = (text: string) => void;

function groupedBy(
  pools: readonly PoolOverview[],
  key: (pool: PoolOverview) => string,
): [string, PoolOverview[]][] {
  return [...new Set(pools.map(key))].map((each) => [each, pools.filter((pool) => key(pool) === each)]);
}

/** An invocation that fails is one subject's failure, and loses no other's results. */
function unanswered(check: Check, subject: string, error: unknown): Finding {
  const fix = "Run rollcall doctor again. If this recurs, read the audit function's log.";
  return { check, subject, ...failed(`The check did not finish: ${messageOf(error)}`, fix) };
}

/** One invocation for each scope. */
export async function checkScopes(
  backend: Backend,
  pools: readonly PoolOverview[],
  progress: Progress,
): Promise<Finding[]> {
  // A development server is reached through a tunnel, whose address it does not know.
  const webhookUrl = backend.place.kind === "stack" ? backend.place.webhookUrl : undefined;
  const scopes = new Set(pools.map(({ target }) => target.scope));
  const findings = await pLimit(INVOCATIONS_AT_ONCE).map(scopes, (scope) => {
    progress(`Checking ${scope}`);
    return backend
      .inspect("checkScope", { scope, webhookUrl })
      .catch((error) => [unanswered("credentials", scope, error)]);
  });
  // Scopes that share an App each tell of its webhook.
  return [...new Map(findings.flat().map((each) => [`${each.check} ${each.subject}`, each])).values()];
}

/** One invocation for each cluster, then each of its namespaces, then each few of their pools and their budget. */
export async function checkClusters(
  backend: Backend,
  all: readonly PoolOverview[],
  progress: Progress,
): Promise<Finding[]> {
  const limit = pLimit(INVOCATIONS_AT_ONCE);
  const invoke = <T>(what: string, call: () => Promise<T>): Promise<T> =>
    limit(() => {
      progress(`Checking ${what}`);
      return call();
    });
  /** The namespace of these pools, if any of them wants the disruption budget. */
  const budgeted = (pools: PoolOverview[]): Target[] =>
    pools
      .filter(({ disruptionBudget }) => disruptionBudget)
      .slice(0, 1)
      .map(({ target }) => target);
  const skipPods = (pools: PoolOverview[], blocker: Check): Finding[] => [
    ...pools.map(({ name }): Finding => ({ check: "pod", subject: name, ...needs(blocker) })),
    ...budgeted(pools).map(
      (target): Finding => ({
        check: "disruption-budget",
        subject: namespaceSubject(target),
        ...needs(blocker),
      }),
    ),
  ];

  const checkBudget = ({ cluster, namespace }: Target): Promise<Finding> => {
    const subject = namespaceSubject({ cluster, namespace });
    return invoke(`the disruption budget of ${subject}`, () =>
      backend.inspect("checkDisruptionBudget", { cluster, namespace }),
    ).catch((error) => unanswered("disruption-budget", subject, error));
  };

  const checkPods = (cluster: string, batch: PoolOverview[]): Promise<Finding[]> => {
    const pools = batch.map(({ name }) => name);
    return invoke(`the pods of ${pools.join(", ")}`, () =>
      backend.inspect("checkPods", { cluster, pools }),
    ).catch((error) => pools.map((pool) => unanswered("pod", pool, error)));
  };

  const checkNamespace = async (
    cluster: string,
    namespace: string,
    pools: PoolOverview[],
  ): Promise<Finding[]> => {
    const subject = namespaceSubject({ cluster, namespace });
    const { finding, createsPods } = await invoke(`the namespace ${subject}`, () =>
      backend.inspect("checkNamespace", { cluster, namespace }),
    ).catch((error) => ({ finding: unanswered("rbac", subject, error), createsPods: false }));
    if (!createsPods) return [finding, ...skipPods(pools, "rbac")];
    const batches = Array.from({ length: Math.ceil(pools.length / POOLS_PER_CHECK) }, (_, index) =>
      pools.slice(index * POOLS_PER_CHECK, (index + 1) * POOLS_PER_CHECK),
    );
    const checks = [
      ...batches.map((batch) => checkPods(cluster, batch)),
      ...budgeted(pools).map(checkBudget),
    ];
    return [finding, ...(await Promise.all(checks)).flat()];
  };

  const checkCluster = async ([cluster, pools]: [string, PoolOverview[]]): Promise<Finding[]> => {
    const findings = await invoke(`the cluster ${cluster}`, () =>
      backend.inspect("checkCluster", { cluster }),
    ).catch((error) => [unanswered("cluster", cluster, error)]);
    const blocker = findings.find(({ check, result }) => result === "failed" && check !== "rbac")?.check;
    const within = groupedBy(pools, ({ target }) => target.namespace).map(
      ([namespace, its]): Finding[] | Promise<Finding[]> =>
        blocker
          ? [
              { check: "rbac", subject: namespaceSubject({ cluster, namespace }), ...needs(blocker) },
              ...skipPods(its, blocker),
            ]
          : checkNamespace(cluster, namespace, its),
    );
    return [...findings, ...(await Promise.all(within)).flat()];
  };

  return (await Promise.all(groupedBy(all, ({ target }) => target.cluster).map(checkCluster))).flat();
}
