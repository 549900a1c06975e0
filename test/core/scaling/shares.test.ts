import { describe, expect, it } from "vitest";
import { claimFor, fairShares } from "../../../lib/core/scaling/cap.ts";
import { randomStreams } from "../../../lib/sandbox/random.ts";

const claim = (fields, index) => ({
  pool: `p${index}`,
  floor: 0,
  taken: 0,
  runnable: fields.jobs ?? fields.wants,
  jobs: fields.wants,
  servedAt: 0,
  ...fields,
});
const shares = (most, ...claims) => [...fairShares(claims.map(claim), most).values()];
const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);

describe("shares of the cap", () => {
  it("are equal among pools that want more, however much more", () => {
    expect(shares(10, { wants: 500 }, { wants: 6 })).toEqual([5, 5]);
  });

  it("lend what a pool does not want", () => {
    expect(shares(10, { wants: 50 }, { wants: 2 }, { wants: 0 })).toEqual([8, 2, 0]);
  });

  it("serve a minimum first, even one above an equal share", () => {
    expect(shares(10, { wants: 50 }, { wants: 8, floor: 8 })).toEqual([2, 8]);
  });

  it("serve any pool's jobs before a minimum that has none", () => {
    expect(shares(10, { wants: 7 }, { wants: 8, floor: 8, jobs: 1 })).toEqual([7, 3]);
  });

  it("serve jobs that can run before those that cannot, and those before spares", () => {
    const spares = { wants: 5, floor: 5, jobs: 0 };
    expect(shares(10, { wants: 7 }, { wants: 9, runnable: 1 }, spares)).toEqual([7, 3, 0]);
  });

  it("give an odd place to the pool that has waited longest", () => {
    expect(shares(1, { wants: 5, servedAt: 9 }, { wants: 5, servedAt: 3 })).toEqual([0, 1]);
  });

  it("are never overdrawn, and leave unused at most an odd place that is changing hands, in whatever order pools ask, launch and finish", () => {
    const random = randomStreams(1)();
    const upTo = (most) => Math.floor(random() * (most + 1));
    for (let round = 0; round < 100; round++) {
      const most = upTo(12);
      const pools = ["a", "b", "c"].map((pool) => ({ pool, floor: 0, wants: 0, has: 0 }));
      const names = pools.map(({ pool }) => pool);
      let [claims, now] = [[], 0];
      const ask = (need) => {
        const { pool, wants, has } = need;
        const wanted = { pool, floor: 0, runnable: wants, jobs: wants, wants };
        const { claim } = claimFor({ most, pools: names, claims }, wanted, has, ++now);
        claims = [...claims.filter((other) => other.pool !== pool), claim];
        need.has = claim.taken;
        expect(sum(pools.map(({ has }) => has))).toBeLessThanOrEqual(most);
      };
      for (let step = 0; step < 20; step++) {
        const need = pools[upTo(2)];
        need.has = upTo(need.has);
        need.wants = need.has + upTo(8);
        ask(need);
      }
      for (let turn = 0; turn < 4; turn++) {
        for (const need of pools) {
          need.has = 0;
          ask(need);
        }
      }
      expect(sum(pools.map(({ has }) => has))).toBeGreaterThanOrEqual(
        Math.min(most, sum(pools.map(({ wants }) => wants))) - 1,
      );
    }
  });
});
