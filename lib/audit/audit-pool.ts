import pLimit from "p-limit";
import { type NodeFacts, nodeFacts } from "../core/node-facts.ts";
import { noteHealth } from "../core/outages.ts";
import type { Home } from "../core/pool.ts";
import { isOver, type Runner } from "../core/runner.ts";
import { jobPodSightings } from "../facts/job-pod-sightings.ts";
import { observe, type Sighting } from "../facts/observe.ts";
import { LEDGER_WIDTH } from "../ledger/ledger.ts";
import { loadPartition } from "../ledger/partition.ts";
import { slots } from "../ledger/slots.ts";
import { settleAll } from "../settle.ts";
import { adoptStrays } from "./adopt.ts";
import type { Audit } from "./context.ts";

/** Compares one pool's rows with the listings, and records the differences. */
export async function auditPool(audit: Audit, pool: string, homes: readonly Home[]): Promise<void> {
  const { ledger, survey, runtime } = audit;
  // Listed before the ledger is read: a row precedes its pod, so what is listed and has no row is a stray.
  const pods = await Promise.all(homes.map((home) => survey.pods(home)));
  const registrations = await Promise.all(homes.map((home) => survey.registrations(home)));
  const partition = await loadPartition(ledger, pool);
  for (const home of homes) await adoptStrays(audit, pool, home, partition);

  audit.partitions.set(pool, partition);

  const limit = pLimit(LEDGER_WIDTH);
  const rows = [...partition.runners.values()];
  await settleAll(
    rows.map(async (row) => {
      const sightings = [
        ...(await podSightings(audit, row)),
        ...(await ofJobPods(audit, row)),
        ...(await registrationSightings(audit, row)),
      ];
      const observed = await limit(() => observe(ledger, pool, row, sightings));
      if (observed) partition.runners.set(row.name, observed);
    }),
  );

  const occupied = homes.filter((_, index) => pods[index]?.items?.size);
  const nodes = await Promise.all(occupied.map((home) => survey.nodes(home)));
  const now = runtime.clock.now();
  const clusterFailure = [...pods, ...nodes].find(({ failure }) => failure)?.failure;
  const githubFailure = registrations.find(({ failure }) => failure)?.failure;
  await ledger.update(
    slots.surroundings(pool),
    (known) => {
      const outages = noteHealth(known?.outages ?? [], "cluster", clusterFailure, now);
      return {
        ...known,
        outages: noteHealth(outages, "github", githubFailure, now).sort((a, b) => a.from - b.from),
      };
    },
    partition.surroundings ?? "absent",
  );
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

  const nodeName = pod?.spec.nodeName ?? runner.pod?.node;
  // Even a runner that has ended needs its instance, since a late notice may yet explain the ending.
  const concerned = !runner.node || (runner.podDeletedAt === undefined && !isOver(runner));
  const node = nodeName && concerned ? await seeNode(audit, home, nodeName) : undefined;
  return node ? [...sightings, { of: "node", node, at: node.seenAt }] : sightings;
}

async function ofJobPods(audit: Audit, runner: Runner): Promise<Sighting[]> {
  const listing = runner.jobPods && (await audit.survey.jobPods(runner.home));
  if (!listing?.items) return [];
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
  if (!expected) return [];
  const read = await audit.confirm("github", home, async (at): Promise<Sighting> => {
    return {
      of: "registration",
      registration: await audit.connections.source(home).find(name, registration?.id),
      at,
    };
  });
  return read ? [read] : [];
}
