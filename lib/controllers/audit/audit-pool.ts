import pLimit from "p-limit";
import type { FormerHome } from "../../core/lifecycle/former-targets.ts";
import { type NodeFacts, nodeFacts } from "../../core/observed/node-facts.ts";
import { makesJobPods } from "../../core/model/pod-options.ts";
import type { Home } from "../../core/model/pool.ts";
import { isOver, type Runner } from "../../core/model/runner.ts";
import { same } from "../../core/util/same.ts";
import type { Millis } from "../../core/util/time.ts";
import { jobPodSightings } from "../../ledger/facts/job-pod-observations.ts";
import { withHome } from "../../ledger/facts/list-pool.ts";
import { observe, type Sighting } from "../../ledger/facts/observe.ts";
import { LEDGER_WIDTH } from "../../ledger/ledger.ts";
import { slots } from "../../ledger/item-keys.ts";
import { settleAll } from "../../runtime/settle.ts";
import { adoptStrays } from "./adopt.ts";
import type { Audit } from "./context.ts";
import { type HomeListings, withHealth } from "./health.ts";
import { isWhole, type Listing } from "./survey.ts";

/** Compares one pool's rows with the listings, and records the differences. False if it had no time to. */
export async function auditPool(audit: Audit, pool: string, listed: readonly Home[]): Promise<boolean> {
  const { ledger, survey, runtime } = audit;
  const configured = runtime.deployment.pools.find(({ name }) => name === pool);
  const withJobPods = makesJobPods(configured?.podOptions);
  // Listed before the ledger is read: a row precedes its pod, so what is listed and has no row is a stray.
  await settleAll(
    listed.flatMap((home) => [
      survey.pods(home),
      survey.registrations(home),
      withJobPods && survey.jobPods(home),
    ]),
  );
  const partition = await audit.load(pool);
  if (!partition) return false;
  const homes = [...partition.runners.values()].reduce((all, { home }) => withHome(all, home), [...listed]);
  const hasNoStrays: boolean[] = [];
  for (const home of homes) hasNoStrays.push(await adoptStrays(audit, pool, home, homes, partition));

  const limit = pLimit(LEDGER_WIDTH);
  // When time runs short for reads by name, those that have waited longest have had theirs.
  const rows = [...partition.runners.values()].sort((a, b) => lastRead(a) - lastRead(b));
  await settleAll(
    rows.map(async (row) => {
      const [inCluster, atGitHub] = await Promise.all([
        clusterSightings(audit, row),
        registrationSightings(audit, row),
      ]);
      if (inCluster.length + atGitHub.length === 0) return;
      const observed = await limit(() => observe(ledger, pool, row, [...inCluster, ...atGitHub]));
      if (observed) partition.runners.set(row.name, observed);
    }),
  );

  const listings = await Promise.all(homes.map((home) => listingsOf(audit, home, withJobPods)));
  const formerHomes = listings.flatMap(({ home, cluster, github }, index): FormerHome[] => {
    if (same(home, configured?.home)) return [];
    const seen = ![...cluster, ...github].some(({ failure }) => failure);
    const empty = seen && hasNoStrays[index] && !rows.some((row) => same(row.home, home));
    return [{ home, empty: empty || undefined }];
  });
  await ledger.update(
    slots.surroundings(pool),
    (known) => ({
      ...withHealth(audit, known, listings),
      formerHomes: formerHomes.length > 0 ? formerHomes : undefined,
    }),
    partition.surroundings ?? "absent",
  );
  return true;
}

function lastRead({ podReadAt = 0, registrationReadAt = 0 }: Runner): Millis {
  return Math.max(podReadAt, registrationReadAt);
}

async function listingsOf({ survey }: Audit, home: Home, withJobPods: boolean): Promise<HomeListings> {
  const pods = await survey.pods(home);
  const cluster: Listing<unknown>[] = [pods];
  if (pods.items?.size) cluster.push(await survey.nodes(home));
  // Runners go on without their job pods being seen, so a failure there is no outage.
  if (withJobPods) cluster.push({ ...(await survey.jobPods(home)), failure: undefined });
  return { home, cluster, github: [await survey.registrations(home)] };
}

async function clusterSightings(audit: Audit, runner: Runner): Promise<Sighting[]> {
  return [...(await podSightings(audit, runner)), ...(await ofJobPods(audit, runner))];
}

async function podSightings(audit: Audit, runner: Runner): Promise<Sighting[]> {
  const { name, home, launch } = runner;
  const listing = await audit.survey.pods(home);
  if (!listing.items) return [];
  const pod = listing.items.get(name);
  const sightings: Sighting[] = [];

  if (pod && pod.metadata.uid === (runner.pod?.uid ?? pod.metadata.uid)) {
    sightings.push({ of: "listed-pod", pod, at: listing.at });
  } else if (
    launch.stage !== "planned" &&
    launch.podAt <= listing.at &&
    runner.podGoneAt === undefined &&
    runner.podDeletedAt === undefined
  ) {
    const read = await audit.confirm("cluster", home, async (at): Promise<Sighting> => {
      return { of: "pod", pod: await audit.connections.cluster(home).readPod(home.namespace, name), at };
    });
    if (read) sightings.push(read);
  }

  if (listing.failure && sightings.length === 0) return [];
  const nodeName = pod?.spec.nodeName ?? runner.pod?.node;
  // Even a runner that has ended needs its instance, since a late notice may yet explain the ending.
  const concerned = !runner.node || (runner.podDeletedAt === undefined && !isOver(runner));
  const node = nodeName && concerned ? await seeNode(audit, home, nodeName) : undefined;
  return node ? [...sightings, { of: "node", node, at: node.seenAt }] : sightings;
}

async function ofJobPods(audit: Audit, runner: Runner): Promise<Sighting[]> {
  const listing = runner.jobPods && (await audit.survey.jobPods(runner.home));
  if (!listing?.items || !isWhole(listing)) return [];
  const pods = listing.items.get(runner.name) ?? [];
  return jobPodSightings(runner, { pods, at: listing.at }, (name) => seeNode(audit, runner.home, name));
}

async function seeNode(audit: Audit, home: Home, name: string): Promise<NodeFacts | undefined> {
  const listing = await audit.survey.nodes(home);
  if (!listing.items) return undefined;
  const listed = listing.items.get(name);
  if (listed) return listed;
  return audit.confirm("cluster", home, async (at) =>
    nodeFacts(await audit.connections.cluster(home).readNode(name), at),
  );
}

async function registrationSightings(audit: Audit, runner: Runner): Promise<Sighting[]> {
  const { name, home, launch, registration } = runner;
  const listing = await audit.survey.registrations(home);
  if (!listing.items || registration?.state === "gone") return [];
  const listed = listing.items.get(name);
  if (listed) return [{ of: "listed-registration", registration: listed, at: listing.at }];

  const expected =
    launch.stage === "launched" && launch.secretAt <= listing.at && !runner.ending && !runner.job?.completed;
  // A job's end shows in its pod, so GitHub's limit is not spent on every runner that has one.
  const whole = isWhole(listing);
  if (!expected || (!whole && runner.job)) return [];
  const priority = whole || registration?.firstOnlineAt === undefined ? "upkeep" : "routine";
  const read = await audit.confirm("github", home, async (at): Promise<Sighting> => {
    return {
      of: "registration",
      registration: await audit.connections.source(home).find(name, registration?.id, priority),
      at,
    };
  });
  return read ? [read] : [];
}
