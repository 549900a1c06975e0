import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { withProgress } from "../../../lib/core/look-ahead/guesses.ts";
import { pastRunsByPool, withSample } from "../../../lib/core/look-ahead/learn.ts";
import { predict } from "../../../lib/core/look-ahead/predict.ts";
import { MINUTE, SECOND } from "../../../lib/core/util/time.ts";
import { itemKeys } from "../../../lib/ledger/item-keys.ts";

const RUNS = { seed: 20270104, numRuns: 200 };
const BUILD = { repository: "https://github.com/acme/app", workflow: "CI", name: "build" };
const sample = (run, followers = [["linux", 2]]) => [run * MINUTE, run, 0, MINUTE, followers];

describe("a prediction", () => {
  const TERMS = { startTime: 75 * SECOND, idleGrace: 0 };
  /** Runs as [wait, duration, followers], newest first, and all times in seconds. */
  function predicted(runs, progress = { startedAt: 0 }) {
    const pastRuns = runs.map(([wait, duration, followers]) => [wait * SECOND, duration * SECOND, followers]);
    const { runners, from, until } = predict({ pastRuns, queuedAt: 0, ...progress }, TERMS) ?? {};
    return runners && [runners, from / SECOND, until / SECOND];
  }
  const times = (length, run) => Array(length).fill(run);

  it.each([
    ["has runners online as a steady job ends", times(4, [0, 300, 3]), [3, 225, 315]],
    ["takes the usual count, not the largest", [...times(4, [0, 300, 3]), [0, 300, 30]], [3, 225, 315]],
    ["does not wait for one very slow run", [...times(4, [0, 300, 3]), [0, 3000, 3]], [3, 225, 315]],
    ["is not made if followers are rare", [...times(6, [0, 300, 0]), ...times(2, [0, 300, 3])], undefined],
    ["follows a job that has changed", [...times(4, [0, 600, 3]), ...times(4, [0, 120, 3])], [3, 525, 615]],
  ])("%s", (_, runs, expected) => expect(predicted(runs)).toEqual(expected));

  it("counts a short job's usual wait while it is queued, and makes none for a long job until it starts", () => {
    expect(predicted(times(3, [77, 9, 3]), {})).toEqual([3, 11, 101]);
    expect(predicted(times(3, [77, 300, 3]), {})).toBeUndefined();
  });

  it("ends soon after its job succeeds, and at once if that fails", () => {
    const ending = (succeeded) => ({ startedAt: 0, ended: { at: 250 * SECOND, succeeded } });
    expect(predicted(times(3, [0, 300, 3]), ending(true))).toEqual([3, 225, 265]);
    expect(predicted(times(3, [0, 300, 3]), ending(false))).toBeUndefined();
  });
});

describe("learning", () => {
  it("stays bounded, and keeps a job that repeats, among 5,000 names that never do", () => {
    const buckets = new Map();
    const learn = (job, run) => {
      const { sk } = itemKeys.bucket(job);
      buckets.set(sk, withSample(buckets.get(sk), job, sample(run)));
    };
    for (let run = 0; run < 5000; run++) {
      if (run < 40) learn(BUILD, run);
      learn({ ...BUILD, name: `test ${run}` }, run);
    }
    expect(buckets.size).toBe(256);
    expect(Math.max(...[...buckets.values()].map((bucket) => JSON.stringify(bucket).length))).toBeLessThan(
      1024,
    );
    const kept = pastRunsByPool(buckets.get(itemKeys.bucket(BUILD).sk), BUILD, 5000 * MINUTE);
    expect(kept.get("linux")).toHaveLength(16);
  });
});

it("comes to the same guess whatever the order of a job's events, and a later attempt outranks an earlier", () => {
  const attempt = (queuedAt, succeeded) => [
    { queuedAt },
    { queuedAt, startedAt: queuedAt + SECOND },
    { queuedAt, startedAt: queuedAt + SECOND, ended: { at: queuedAt + MINUTE, succeeded } },
  ];
  const [first, second] = [attempt(0, false), attempt(5 * MINUTE, true)];
  fc.assert(
    fc.property(fc.shuffledSubarray([...first, ...second], { minLength: 6 }), (events) => {
      expect(events.reduce(withProgress)).toEqual(second[2]);
    }),
    RUNS,
  );
});
