import pLimit from "p-limit";
import type * as z from "zod/mini";
import {
  accountsOf,
  CLUSTER_RULES,
  EVENTS_RULE,
  hooksRules,
  namespaceRules,
  type Rule,
} from "../../clients/kubernetes/rights.ts";
import type { Pool } from "../../core/model/pool.ts";
import { count } from "../../core/util/text.ts";
import { TransientError } from "../../runtime/transient-error.ts";
import type { Inspector } from "../inspector.ts";
import { ApiServer, type Right } from "./api-server.ts";
import { attempt } from "./attempt.ts";
import { type Finding, failed, namespaceSubject, ok, type Verdict, warning } from "./finding.ts";
import { configuredPools, namespaceInput, parseInput } from "./input.ts";

const WIDTH = 16;

export function applyManifests(cluster: string): string {
  return `rollcall manifests --cluster ${cluster} | kubectl apply -f -`;
}

export function checkClusterRights(
  inspector: Inspector,
  server: ApiServer,
  cluster: string,
): Promise<Verdict> {
  return attempt(inspector, async () => {
    const rights = rightsIn(CLUSTER_RULES, {});
    return judge(rights, await lacking(inspector, server, rights), cluster);
  });
}

/** Rollcall's own rights in one namespace. */
export async function checkNamespace(
  inspector: Inspector,
  input: z.infer<typeof namespaceInput>,
): Promise<{ finding: Finding; createsPods: boolean }> {
  const { cluster, namespace } = parseInput(input, namespaceInput);
  const pools = configuredPools(
    inspector,
    ({ target }) => target.cluster === cluster && target.namespace === namespace,
  );
  let createsPods = false;
  const verdict = await attempt(inspector, async () => {
    const rights = rightsIn(namespaceRules(pools), { namespace });
    const lacks = await lacking(inspector, await ApiServer.of(inspector, cluster), rights);
    createsPods = !lacks.some(({ verb, resource }) => verb === "create" && resource === "pods");
    return judge(rights, lacks, cluster);
  });
  return {
    finding: { check: "rbac", subject: namespaceSubject({ cluster, namespace }), ...verdict },
    createsPods,
  };
}

/** The rights with which a pool's runners make their job pods. */
export async function checkHooksRights(
  inspector: Inspector,
  server: ApiServer,
  pool: Pool,
): Promise<Verdict> {
  const { cluster, namespace } = pool.target;
  const rights = accountsOf(pool).flatMap((account) => rightsIn(hooksRules(pool), { namespace, account }));
  return judge(rights, await lacking(inspector, server, rights), cluster);
}

function rightsIn(rules: readonly Rule[], holder: Pick<Right, "namespace" | "account">): Right[] {
  return rules.flatMap(({ apiGroups: [group], resources: [resource], verbs }) =>
    verbs.map((verb) => ({ verb, group, resource, ...holder })),
  );
}

async function lacking({ hasTime }: Inspector, server: ApiServer, rights: Right[]): Promise<Right[]> {
  const allowed = await pLimit(WIDTH).map(rights, (right) => {
    if (!hasTime())
      throw new TransientError("cluster-unavailable", "it is too slow to answer for every right");
    return server.allows(right);
  });
  return rights.filter((_, index) => !allowed[index]);
}

function judge(rights: readonly Right[], lacks: readonly Right[], cluster: string): Verdict {
  const holders = (some: readonly Right[]): string =>
    [...new Set(some.map(({ account }) => (account ? `The service account ${account}` : "Rollcall")))].join(
      " and ",
    );
  if (lacks.length === 0)
    return ok(`${holders(rights)} has the ${count(rights.length, "right")} that it needs.`);
  const each = [...new Set(lacks.map(({ verb, resource }) => `${verb} ${resource}`))];
  const what =
    lacks.length === rights.length ? "has none of the rights that it needs" : `may not ${each.join(", ")}`;
  const jobsStillRun = lacks.every(({ resource }) => EVENTS_RULE.resources.includes(resource));
  return (jobsStillRun ? warning : failed)(`${holders(lacks)} ${what}.`, applyManifests(cluster));
}
