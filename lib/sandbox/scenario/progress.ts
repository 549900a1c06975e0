import { span } from "../../core/util/span.ts";
import { type Millis, SECOND } from "../../core/util/time.ts";
import type { Timeline } from "../timeline.ts";

const LOOKS = 2000;
/** In real time. A run that is over by then says nothing. */
const PACE: Millis = SECOND;

/** Says how far a run has got. It looks from steps of its own, since cutting the run up could reorder it. */
export function reportProgress(
  timeline: Timeline,
  duration: Millis,
  say: (text: string) => void,
  realNow: () => Millis = () => performance.now(),
): void {
  const start = timeline.now();
  let saidAt = realNow();
  const look = () => {
    timeline.after(duration / LOOKS, look);
    if (realNow() - saidAt < PACE) return;
    saidAt = realNow();
    const done = timeline.now() - start;
    say(`Simulating: ${Math.floor((100 * done) / duration)}% (${span(done)} of ${span(duration)})`);
  };
  look();
}
