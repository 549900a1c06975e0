import pLimit from "p-limit";
import type { FormerTarget } from "../../core/model/health.ts";
import type { NodeFacts } from "../../core/model/node.ts";
import { makesJobPods } from "../../core/model/pod-options.ts";
import type { Target } from "../../core/model/pool.ts";
import { isOver, type Runner } from "../../core/model/runner.ts";
import { nodeFacts } from "../../core/observed/node-facts.ts";
import { same } from "../../core/util/same.ts";
import type { Millis } from "../../core/util/time.ts";
import { jobPodObservations } from "../../ledger/facts/job-pod-observations.ts";
import { withTarget } from "../../ledger/facts/list-pool.ts";
import { type Observation, observe } from "../../ledger/facts/observe.ts";
import { itemKeys } from "../../ledger/item-keys.ts";
import { LEDGER_WIDTH } from "../../ledger/ledger.ts";
import { settleAll } from "../../runtime/settle.ts";
import { adoptStrays } from "./adopt.ts";
import type { Audit } from "./context.ts";
import { type TargetListings, withHealth } from "./health.ts";
import { isWhole, type Listing } from "./survey.ts";

/** Compares one pool's rows with the listings, and records the differences. False if it had no time to. */
export async function auditPool(audit: Audit, pool: string, listed: readonly Target[]): Promise<boolean> {
  const { ledger, survey, runtime } = audit;
  const configured = runtime.deployment.pools.find(({ name }) => name === pool);
  const withJobPods = makesJobPods(configured?.podOptions);
  // Listed before the ledger is read: a row precedes its pod, so what is listed and has no row is a stray.
  await settleAll(
    listed.flatMap((target) => [
      survey.pods(target),
      survey.registrations(target),
      withJobPods && survey.jobPods(target),
    ]),
  );
  const partition = await audit.load(pool);
  if (!partition) return false;
  const targets = [...partition.runners.values()].reduce(
    (all, { target }) => withTarget(all, target),
    [...listed],
  );
  const hasNoStrays: boolean[] = [];
  for (const target of targets) hasNoStrays.push(await adoptStrays(audit, pool, target, targets, partition));

  const limit = pLimit(LEDGER_WIDTH);
  // When time runs short for reads by name, those that have waited longest have had theirs.
  const rows = [...partition.runners.values()].sort((a, b) => lastRead(a) - lastRead(b));
  await settleAll(
    rows.map(async (row) => {
      const [inCluster, atGitHub] = await Promise.all([
        clusterObservations(audit, row),
        registrationObservations(audit, row),
      ]);
      if (inCluster.length + atGitHub.length === 0) return;
      const observed = await limit(() => observe(ledger, pool, row, [...inCluster, ...atGitHub]));
      if (observed) partition.runners.set(row.name, observed);
    }),
  );

  const listings = await Promise.all(targets.map((target) => listingsOf(audit, target, withJobPods)));
  const formerTargets = listings.flatMap(({ target, cluster, github }, index): FormerTarget[] => {
    if (same(target, configured?.target)) return [];
    const seen = ![...cluster, ...github].some(({ failure }) => failure);
    const empty = seen && hasNoStrays[index] && !rows.some((row) => same(row.target, target));
    return [{ target, empty: empty || undefined }];
  });
  await ledger.update(
    itemKeys.health(pool),
    (known) => ({
      ...withHealth(audit, known, listings),
      formerTargets: formerTargets.length > 0 ? formerTargets : undefined,
    }),
    partition.health ?? "absent",
  );
  return true;
}

function lastRead({ podReadAt = 0, registrationReadAt = 0 }: Runner): Millis {
  return Math.max(podReadAt, registrationReadAt);
}

async function listingsOf({ survey }: Audit, target: Target, withJobPods: boolean): Promise<TargetListings> {
  const pods = await survey.pods(target);
  const cluster: Listing<unknown>[] = [pods];
  if (pods.items?.size) cluster.push(await survey.nodes(target));
  // Runners go on without their job pods being seen, so a failure there is no outage.
  if (withJobPods) cluster.push({ ...(await survey.jobPods(target)), failure: undefined });
  return { target, cluster, github: [await survey.registrations(target)] };
}

async function clusterObservations(audit: Audit, runner: Runner): Promise<Observation[]> {
  return [...(await podObservations(audit, runner)), ...(await ofJobPods(audit, runner))];
}

async function podObservations(audit: Audit, runner: Runner): Promise<Observation[]> {
  const { name, target, launch } = runner;
  const listing = await audit.survey.pods(target);
  if (!listing.items) return [];
  const pod = listing.items.get(name);
  const observations: Observation[] = [];

  if (pod && pod.metadata.uid === (runner.pod?.uid ?? pod.metadata.uid)) {
    observations.push({ of: "listed-pod", pod, at: listing.at });
  } else if (
    launch.stage !== "planned" &&
    launch.podAt <= listing.at &&
    runner.podGoneAt === undefined &&
    runner.podDeletedAt === undefined
  ) {
    const read = await audit.confirm("cluster", target, async (at): Promise<Observation> => {
      return { of: "pod", pod: await audit.connections.cluster(target).readPod(target.namespace, name), at };
    });
    if (read) observations.push(read);
  }

  if (listing.failure && observations.length === 0) return [];
  const nodeName = pod?.spec.nodeName ?? runner.pod?.node;
  // Even a runner that has ended needs its instance, since a late notice may yet explain the ending.
  const concerned = !runner.node || (runner.podDeletedAt === undefined && !isOver(runner));
  const node = nodeName && concerned ? await seeNode(audit, target, nodeName) : undefined;
  return node ? [...observations, { of: "node", node, at: node.seenAt }] : observations;
}

async function ofJobPods(audit: Audit, runner: Runner): Promise<Observation[]> {
  const listing = runner.jobPods && (await audit.survey.jobPods(runner.target));
  if (!listing?.items || !isWhole(listing)) return [];
  const pods = listing.items.get(runner.name) ?? [];
  return jobPodObservations(runner, { pods, at: listing.at }, (name) => seeNode(audit, runner.target, name));
}

async function seeNode(audit: Audit, target: Target, name: string): Promise<NodeFacts | undefined> {
  const listing = await audit.survey.nodes(target);
  if (!listing.items) return undefined;
  const listed = listing.items.get(name);
  if (listed) return listed;
  return audit.confirm("cluster", target, async (at) =>
    nodeFacts(await audit.connections.cluster(target).readNode(name), at),
  );
}

async function registrationObservations(audit: Audit, runner: Runner): Promise<Observation[]> {
  const { name, target, launch, registration } = runner;
  const listing = await audit.survey.registrations(target);
  if (!listing.items || registration?.state === "gone") return [];
  const listed = listing.items.get(name);
  if (listed) return [{ of: "listed-registration", registration: listed, at: listing.at }];

  const expected =
    launch.stage === "launched" && launch.secretAt <= listing.at && !runner.ending && !runner.job?.completed;
  // A job's end shows in its pod, so GitHub's limit is not spent on every runner that has one.
  const whole = isWhole(listing);
  if (!expected || (!whole && runner.job)) return [];
  const priority = whole || registration?.firstOnlineAt === undefined ? "upkeep" : "routine";
  const read = await audit.confirm("github", target, async (at): Promise<Observation> => {
    return {
      of: "registration",
      registration: await audit.connections.source(target).find(name, registration?.id, priority),
      at,
    };
  });
  return read ? [read] : [];
}
