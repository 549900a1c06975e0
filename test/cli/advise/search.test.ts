import { describe, expect, it } from "vitest";
import { busyHours } from "../../../lib/cli/advise/busy-hours.ts";
import { best, nextToTry } from "../../../lib/cli/advise/search.ts";
import { inForce } from "../../../lib/core/scaling/schedule.ts";
import { DAY, HOUR, MINUTE } from "../../../lib/core/util/time.ts";

const COLD = { minRunners: 0, schedules: [], lookAhead: false };
const OFFICE = { start: "50 8 * * *", end: "0 17 * * *", timeZone: "UTC" };
const MONDAY = Date.UTC(2027, 2, 1);

/** Searches for a wait of 20 s in a pool that behaves as `model` says. */
function searched(model, outlook = {}, earlier = []) {
  const trialOf = (setting) => {
    const [waitSeconds, nodeHours] = model(setting);
    return { setting, waitSeconds, nodeHours, neverStarted: 0, meets: waitSeconds <= 20 };
  };
  const given = { cold: COLD, mostSpares: 100, spareHours: 10, hasFollowers: false, ...outlook };
  const trials = earlier.map((minRunners) => trialOf({ ...COLD, minRunners }));
  for (let next = nextToTry(given, trials); next; next = nextToTry(given, trials)) trials.push(trialOf(next));
  return { tried: trials.map(({ setting }) => setting.minRunners), best: best(trials) };
}

describe("the search", () => {
  it("tries nothing more when no spares are needed", () => {
    expect(searched(() => [15, 1], { hasFollowers: true }).tried).toEqual([0]);
  });

  it("doubles and then bisects to the fewest spares", () => {
    const { tried, best } = searched(({ minRunners }) => [80 - 12 * minRunners, 10 * minRunners]);
    expect(tried).toEqual([0, 1, 2, 4, 8, 6, 5]);
    expect(best.setting.minRunners).toBe(5);
  });

  it("goes on upwards when the setting that it ended on has since missed", () => {
    const model = ({ minRunners }) => [80 - 12 * minRunners, 10 * minRunners];
    expect(searched(model, {}, [0, 1, 2, 4, 3]).tried.slice(5)).toEqual([8, 6, 5]);
  });

  it.each([
    [5, { minRunners: 0, lookAhead: true }],
    [25, { minRunners: 2, lookAhead: false }],
  ])("weighs looking ahead for %d node hours against the spares that they buy", (cost, advised) => {
    const model = ({ minRunners, lookAhead }) =>
      lookAhead ? [10, cost] : [80 - 35 * minRunners, 10 * minRunners];
    expect(searched(model, { hasFollowers: true }).best.setting).toMatchObject(advised);
  });

  it("moves the spares into the busy hours, with more of them if need be", () => {
    const model = ({ minRunners, schedules: [{ minRunners: busy } = { minRunners: 0 }] }) => [
      80 - 30 * minRunners - 25 * busy,
      10 * minRunners + 3 * busy,
    ];
    expect(searched(model, { busyHours: OFFICE }).best.setting).toEqual({
      ...COLD,
      schedules: [{ ...OFFICE, minRunners: 3 }],
    });
  });

  it("stops at the most spares, and takes the cheapest of the nearest", () => {
    const model = ({ minRunners }) => [Math.max(40, 80 - 20 * minRunners) - minRunners / 10, minRunners];
    const { tried, best } = searched(model, { mostSpares: 6 });
    expect(tried).toEqual([0, 1, 2, 4, 6]);
    expect(best).toMatchObject({ meets: false, setting: { minRunners: 2 } });
  });
});

describe("busy hours", () => {
  const period = (days, isDated = true) => ({ from: MONDAY, to: MONDAY + days * DAY, isDated });
  const at = (days, hours) => days.flatMap((day) => hours.map((hour) => MONDAY + day * DAY + hour * HOUR));
  const office = [9, 10, 11, 12, 13, 14, 15, 16];

  it("are the hours and weekdays with jobs, though some weekdays come twice", () => {
    expect(busyHours(at([0, 1, 2, 3, 4, 7, 8, 9, 10], office), period(11))).toEqual({
      ...OFFICE,
      start: "50 8 * * 1,2,3,4,5",
    });
  });

  it("name no weekday unless a whole week of known date was seen", () => {
    expect(busyHours(at([0, 1, 2, 3, 4], office), period(7, false))).toEqual(OFFICE);
    expect(busyHours(at([0, 1], office), period(3))).toEqual(OFFICE);
  });

  it.each([[[0, 1]], [[22, 23, 24, 25]]])("cover nightly jobs at the hours %j, and no weekend", (hours) => {
    const jobs = at([0, 1, 2, 3, 4], hours);
    const pool = { minRunners: 0, schedules: [{ ...busyHours(jobs, period(7)), minRunners: 1 }] };
    const spares = (times) => new Set(times.map((time) => inForce(pool, time - 5 * MINUTE).minRunners));
    expect(spares(jobs)).toEqual(new Set([1]));
    expect(spares([...at([5, 6], hours), ...at([2], [12])])).toEqual(new Set([0]));
  });

  it("are not found in less than a day, or in even traffic", () => {
    expect(busyHours(at([0], [1, 2]), period(0.5))).toBeUndefined();
    expect(busyHours(at([0, 1], [...Array(24).keys()]), period(2))).toBeUndefined();
  });
});
