import { SECOND } from "../../lib/core/util/time.ts";
import { settleAll } from "../../lib/runtime/settle.ts";
import { arc } from "./live/arc.ts";
import { type Rollcall, rollcall } from "./live/rollcall.ts";
import { withSite } from "./live/site.ts";
import { addRunnerNodes, type Contender, type Subject } from "./live/subject.ts";
import { atMost, type BenchOptions, type Measure, type Suite } from "./measure.ts";
import { drains, LOSSES, MINIMUM, reclaims, WARNING } from "./minimum/losses.ts";
import { onlineRunners, type Shortfall } from "./minimum/shortfall.ts";
import { simulatedShortfall } from "./minimum/simulated.ts";

/** From a container's start to its runner's being online, as with the image already on the node. */
const TIMES = { connect: 2 * SECOND };
/** One pod each. There is always a spare, so nobody waits for a node. */
const NODES = MINIMUM + 2 * LOSSES + 2;
const RECLAIMS = `${LOSSES} spot reclaims`;
const DRAINS = `${LOSSES} drains`;

interface Figures {
  name: string;
  reclaims: Shortfall;
  drains: Shortfall;
}

export const measure: Suite = async (options) => {
  if (options.quick) return simulated();
  const peers = options.arc ? [arc(options.arc, "defaults"), arc(options.arc, "tuned")] : [];
  const [ours, standard, tuned] = await sideBySide([rollcall("webhook"), ...peers], options);
  const reclaimed = `${RECLAIMS} with ${WARNING / SECOND} s of warning and no early drain`;
  const againstPeer = (absent: string, peer?: Figures): Measure =>
    atMost(
      `Time below minimum over ${DRAINS}, ${ours.name}, against ${peer?.name ?? absent}`,
      ours.drains.seconds,
      "s",
      peer?.drains.seconds,
    );
  return [
    atMost(`Time below minimum over ${reclaimed}, ${ours.name}`, ours.reclaims.seconds, "s"),
    atMost(`Runners missing over ${reclaimed}, ${ours.name}`, ours.reclaims.runnerSeconds, "runner-seconds"),
    againstPeer("ARC at its defaults", standard),
    againstPeer("ARC tuned", tuned),
    ...(options.arc ? [standard, tuned] : []).flatMap(({ name, reclaims, drains }) => [
      atMost(`Time below minimum over ${reclaimed}, ${name}`, reclaims.seconds, "s"),
      atMost(`Runners missing over ${reclaimed}, ${name}`, reclaims.runnerSeconds, "runner-seconds"),
      atMost(`Time below minimum over ${DRAINS}, ${name}`, drains.seconds, "s"),
    ]),
  ];
};

/** A real control plane takes too long to start. */
async function simulated(): Promise<Measure[]> {
  const name = (losses: string): string =>
    `Time below minimum over ${losses}, on the sandbox's virtual clock`;
  return [
    atMost(name(RECLAIMS), await simulatedShortfall("spot"), "s"),
    atMost(`${name(DRAINS)}, with no ARC to compare`, await simulatedShortfall("drain"), "s"),
  ];
}

/** Each has servers of its own. The losses are mostly waiting, so they share the time, once all are warm. */
async function sideBySide(
  contenders: readonly Contender<Subject | Rollcall>[],
  { progress }: BenchOptions,
): Promise<Figures[]> {
  const figures: Figures[] = [];
  const trials: (() => Promise<void>)[] = [];
  const prepare = async ([contender, ...rest]: typeof contenders): Promise<void> => {
    if (!contender) return void (await settleAll(trials.map((trial) => trial())));
    const { name } = contender;
    progress(`Warming ${MINIMUM} runners: ${name}`);
    await withSite(TIMES, async (site) => {
      await addRunnerNodes(site, NODES, 1);
      const subject = await contender.start(site, { minRunners: MINIMUM });
      await site.until("a warm pool", () => onlineRunners(site).length >= MINIMUM);
      const place = trials.length;
      trials.push(async () => {
        const own = "putEvent" in subject ? subject : undefined;
        // A pool that has been warm for a minute has been audited.
        await own?.tick();
        const reclaimed = await reclaims(site, async (event) => own?.putEvent(event));
        progress(`Reclaims done, now drains: ${name}`);
        figures[place] = { name, reclaims: reclaimed, drains: await drains(site) };
      });
      await prepare(rest);
    });
  };
  await prepare(contenders);
  return figures;
}
