import { MINUTE, type Millis, SECOND } from "../../lib/core/util/time.ts";
import { DEFAULT_QUIRKS } from "../../lib/sandbox/github/types.ts";
import type { KubeletNode } from "../integration/support/kubelet.ts";
import { counts } from "../peers/counts.ts";
import { arc } from "./live/arc.ts";
import { type Rollcall, rollcall } from "./live/rollcall.ts";
import { type Site, withSite } from "./live/site.ts";
import { addRunnerNodes, type Contender, type Subject } from "./live/subject.ts";
import { atMost, type BenchOptions, type Measure, median, type Suite } from "./measure.ts";
import { type BurstTimes, burst } from "./speed/burst.ts";
import { type Lives, singleJobs } from "./speed/single-jobs.ts";

const FULL = { burst: 500, singles: 20, withSpares: 8 };
const QUICK = { burst: 50, singles: 3 };
const SPARES = 3;
/** The simulated GitHub adds no thinking time of its own to the stated latencies. */
const TIMES = { pickup: 0 };
const POINTS_PER_REGISTRATION = 5;
/** Half of what DynamoDB allows one partition in a second. */
const PARTITION_TARGETS = { write: 500, read: 1500 };

interface Figures extends BurstTimes {
  name: string;
  lives?: Lives;
}

export const measure: Suite = async (options) => {
  const size = options.quick ? QUICK : FULL;
  const ours = (source: "scale-set" | "webhook", singles: number) =>
    trial(options, rollcall(source), {}, async (site, subject, name) => ({
      ...(await singlesThenBurst(site, subject, name, { ...size, singles })),
      units: partitionUnits(name, subject),
    }));
  const bySet = await ours("scale-set", size.singles);
  // On sites of their own, or the single jobs would spend the burst's allowance of registrations.
  const byWebhook = options.quick
    ? undefined
    : {
        ...(await ours("webhook", 0)),
        lives: await trial(options, rollcall("webhook"), {}, async (site, subject) => {
          await warmUp(site, subject);
          return singleJobs(site, subject, size.singles);
        }),
      };
  const [standard, tuned] = options.arc ? [arc(options.arc, "defaults"), arc(options.arc, "tuned")] : [];
  const byArc = standard && (await trial(options, standard, {}, (...on) => singlesThenBurst(...on, size)));
  const byTunedArc =
    tuned && (await trial(options, tuned, {}, (...on) => singlesThenBurst(...on, { ...size, singles: 0 })));

  const title = `Burst of ${size.burst} jobs`;
  const against = (what: string, time: Millis, share: number, peer?: Figures): Measure =>
    atMost(`${title}, ${what}`, time / SECOND, "s", peer && (share * peer.allStartable) / SECOND);
  const fifth = `against a fifth of ${byArc?.name ?? "ARC at its defaults"}`;
  const half = `against half of ${byTunedArc?.name ?? "ARC tuned"}`;
  const measures = [
    against(`all startable, ${bySet.name}, ${fifth}`, bySet.allStartable, 1 / 5, byArc),
    against(`all startable, ${bySet.name}, ${half}`, bySet.allStartable, 1 / 2, byTunedArc),
  ];
  for (const peer of [byArc, byTunedArc]) {
    if (peer) measures.push(atMost(`${title}, all startable, ${peer.name}`, peer.allStartable / SECOND, "s"));
  }
  if (byWebhook) {
    measures.push(
      against(`every pod exists, ${byWebhook.name}, ${fifth}`, byWebhook.everyPod, 1 / 5, byArc),
      atMost(
        `${title}, all startable, ${byWebhook.name}, against what GitHub's limit allows plus 10%`,
        byWebhook.allStartable / SECOND,
        "s",
        (1.1 * soonestRegistered(size.burst)) / SECOND,
      ),
    );
  }
  for (const own of [bySet, byWebhook]) {
    if (own?.lives)
      measures.push(...own.units, oneJob(own.name, own.lives, 350), ...ourWrites(own.name, own.lives));
  }
  if (byArc?.lives) measures.push(oneJob(byArc.name, byArc.lives), writesPerJob(byArc.name, byArc.lives));
  if (options.quick) return measures;

  const withSpares = (contender: Contender) =>
    trial(options, contender, { minRunners: SPARES }, async (site, subject, name) => {
      await addRunnerNodes(site, 1);
      const lives = await singleJobs(site, subject, FULL.withSpares, SPARES);
      options.progress(`  ${breakdown(lives)}`);
      return [`${name}, with ${SPARES} idle runners`, lives] as const;
    });
  measures.push(...ourWrites(...(await withSpares(rollcall("scale-set")))));
  if (standard) measures.push(writesPerJob(...(await withSpares(standard))));
  return measures;
};

function trial<Started extends Subject, Result>(
  { progress }: BenchOptions,
  { name, start }: Contender<Started>,
  bounds: { minRunners?: number },
  work: (site: Site, subject: Started, name: string) => Promise<Result>,
): Promise<Result> {
  progress(`speed: ${name}`);
  return withSite(TIMES, async (site) => work(site, await start(site, bounds), name));
}

/** Adds a node, and runs one job on it that is not counted. */
async function warmUp(site: Site, subject: Subject): Promise<KubeletNode> {
  const [node] = await addRunnerNodes(site, 1);
  await singleJobs(site, subject, 1);
  return node;
}

async function singlesThenBurst(
  site: Site,
  subject: Subject,
  name: string,
  size: { singles: number; burst: number },
): Promise<Figures> {
  const node = await warmUp(site, subject);
  const lives = size.singles > 0 ? await singleJobs(site, subject, size.singles) : undefined;
  await site.plane.kubectl("cordon", node.name);
  return { name, lives, ...(await burst(site, subject, size.burst)) };
}

/** The first minute's registrations can all be made at once, and so on each minute: 500 need two whole minutes. */
function soonestRegistered(jobs: number): Millis {
  const perMinute = DEFAULT_QUIRKS.pointsPerMinute / POINTS_PER_REGISTRATION;
  return (Math.ceil(jobs / perMinute) - 1) * MINUTE;
}

function partitionUnits(name: string, { table }: Rollcall): Measure[] {
  return (["write", "read"] as const).map((access) =>
    atMost(
      `Most DynamoDB ${access} units in a second on one partition in the burst, ${name}`,
      table.peakUnits(access),
      "units",
      PARTITION_TARGETS[access],
    ),
  );
}

function oneJob(name: string, { waits }: Lives, target?: Millis): Measure {
  return atMost(`One job, queued to startable, median, ${name}`, median(waits), "ms", target);
}

function writesPerJob(name: string, { waits, writes, touches }: Lives, target?: number): Measure {
  return atMost(
    `Kubernetes writes per job, ${name}`,
    (writes.length - touches) / waits.length,
    "writes",
    target,
  );
}

function ourWrites(name: string, lives: Lives): Measure[] {
  const { touches, waits } = lives;
  return [
    writesPerJob(name, lives, 4),
    atMost(`Kubernetes writes per job for a late Secret, ${name}`, touches / waits.length, "writes", 1),
  ];
}

function breakdown({ writes }: Lives): string {
  return counts(writes)
    .map(([write, count]) => `${count} ${write}`)
    .join(", ");
}
