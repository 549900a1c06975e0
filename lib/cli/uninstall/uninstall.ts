import { MANIFESTS_LABEL } from "../../core/model/names.ts";
import { isRemoved } from "../../core/model/phase.ts";
import { hadJob } from "../../core/model/runner.ts";
import { count } from "../../core/util/text.ts";
import { type Millis, SECOND } from "../../core/util/time.ts";
import { loadPartition } from "../../ledger/partition.ts";
import type { Backend } from "../backend/backend.ts";
import { setOverrides, signature } from "../override/overrides.ts";
import { poolNames } from "../status/status.ts";

const POLL = 5 * SECOND;
const OWN_KINDS = "roles,rolebindings,clusterroles,clusterrolebindings,pdb,configmaps";

export interface Remnant {
  what: string;
  removal: string;
}

export interface Uninstalled {
  drained: boolean;
  /** What each pool that has yet to drain waits for. */
  waiting: string[];
  remains: Remnant[];
}

/** The reconciler does the work, so it goes on if this command is stopped. */
export async function uninstall(
  backend: Backend,
  patience: Millis,
  progress: (text: string) => void,
): Promise<Uninstalled> {
  const { installation, pools: configured } = await backend.overview();
  const pools = [...new Set([...configured.map(({ name }) => name), ...(await poolNames(backend))])];
  const signed = await signature(backend);
  await Promise.all(
    pools.map((pool) => setOverrides(backend, pool, { uninstall: { ...signed, installation } })),
  );

  for (let said = ""; ; await backend.clock.sleep(POLL)) {
    const waiting = (await Promise.all(pools.map((pool) => outstanding(backend, pool, signed.at)))).flat();
    if (waiting.length === 0 || backend.clock.now() >= signed.at + patience)
      return { drained: waiting.length === 0, waiting, remains: remainsOf(backend) };
    if (waiting.join(" ") !== said) progress(waiting.join(" "));
    said = waiting.join(" ");
  }
}

/** Returns the pools that take jobs again. */
export async function reinstall(backend: Backend): Promise<string[]> {
  const pools = await poolNames(backend);
  await Promise.all(pools.map((pool) => setOverrides(backend, pool, { uninstall: undefined })));
  return pools;
}

async function outstanding({ ledger }: Backend, pool: string, orderedAt: Millis): Promise<string[]> {
  const { state, runners, scaleSets } = await loadPartition(ledger, pool);
  if ((state?.vacatedFor ?? 0) >= orderedAt) return [];
  const left = [...runners.values()].filter((runner) => !isRemoved(runner));
  const busy = left.filter((runner) => hadJob(runner) && !runner.ending).length;
  const things = [
    ...(busy > 0 ? [`${count(busy, "job")} to finish`] : []),
    ...(left.length > busy ? [`${count(left.length - busy, "runner")} to be removed`] : []),
    ...(scaleSets.size > 0 ? ["its scale set to be let go"] : []),
  ];
  const reasons = (state?.holds ?? [])
    .filter(({ code }) => code !== "uninstalled")
    .map(({ message }) => message);
  return [[`${pool} waits for ${things.join(", ") || "the reconciler"}.`, ...reasons].join(" ")];
}

function remainsOf({ place }: Backend): Remnant[] {
  const name = place.kind === "stack" ? place.name : "NAME";
  const outside = [
    { what: "The GitHub App or token", removal: "Delete it in GitHub's developer settings" },
    {
      what: "Any scale set that was adopted, or is in use",
      removal: "GitHub deletes it after 7 days with no session",
    },
    {
      what: "RBAC, budgets and CA bundles",
      removal: `kubectl delete ${OWN_KINDS} --all-namespaces --selector ${MANIFESTS_LABEL}=${name}   # in each cluster, unless another deployment there is also named ${name}`,
    },
    {
      what: "The namespaces and service accounts",
      removal: "Leave them, unless you know that ARC and other deployments do not use them",
    },
  ];
  if (place.kind === "dev")
    return [...outside, { what: "The state directory", removal: "Stop rollcall dev, and delete it" }];
  const unlessSupplied = (key: string, removal: string): string =>
    place.supplied?.includes(key) ? `Yours, given as aws.${key}. It may be in use elsewhere` : removal;
  const aws = `aws --region ${place.region}`;
  const secret = (what: string, key: string, arn: string | undefined): Remnant[] =>
    arn
      ? [{ what, removal: unlessSupplied(key, `${aws} secretsmanager delete-secret --secret-id ${arn}`) }]
      : [];
  return [
    { what: `The stack ${place.stack}`, removal: "cdk destroy, which keeps the table and the secrets" },
    {
      what: "The table",
      removal: unlessSupplied("tableName", `${aws} dynamodb delete-table --table-name ${place.table}`),
    },
    ...secret("The App's secret", "appSecretArn", place.appSecret),
    ...secret("The webhook secret", "webhookSecretArn", place.webhookSecret),
    ...outside,
  ];
}
