import { uniformFloat64 } from "pure-rand/distribution/uniformFloat64";
import { xoroshiro128plus } from "pure-rand/generator/xoroshiro128plus";
import type { Random } from "../runtime/runtime.ts";

/** The generator takes 32 bits: a larger seed would silently repeat a smaller one. */
export const MAX_SEED = 2 ** 32 - 1;

/** Returns a maker of independent streams, so that one part's draws do not shift another's. */
export function randomStreams(seed: number): () => Random {
  const source = xoroshiro128plus(seed);
  return () => {
    // Jumping first also parts neighbouring seeds, whose first outputs are alike.
    source.jump();
    const stream = source.clone();
    return () => uniformFloat64(stream);
  };
}
