import { describe, expect, it } from "vitest";
import { inForce } from "../../../lib/core/scaling/schedule.ts";
import { HOUR, MINUTE } from "../../../lib/core/util/time.ts";
import { randomStreams } from "../../../lib/sandbox/random.ts";

const poolWith = (...schedules) => ({
  name: "linux",
  minRunners: 1,
  maxRunners: 10,
  schedules: schedules.map((each) => ({ timeZone: "UTC", ...each })),
});
const holds = (schedule, at) => inForce(poolWith({ ...schedule, minRunners: 5 }), at).minRunners === 5;

function expectWindow(schedule, from, to) {
  const edges = [Date.parse(from) - 1, Date.parse(from), Date.parse(to) - 1, Date.parse(to)];
  expect(edges.map((at) => holds(schedule, at))).toEqual([false, true, true, false]);
}

describe("a schedule", () => {
  const office = { start: "0 8 * * 1-5", end: "0 18 * * 1-5", timeZone: "Europe/Berlin" };

  it("holds from its start to its end by the local clock, in winter and in summer", () => {
    expectWindow(office, "2027-01-04T07:00Z", "2027-01-04T17:00Z");
    expectWindow(office, "2027-07-05T06:00Z", "2027-07-05T16:00Z");
    expect(holds(office, Date.parse("2027-01-09T12:00Z"))).toBe(false);
  });

  it.each([
    ["a weekend", "0 18 * * 5", "0 8 * * 1", "2027-01-08T18:00Z", "2027-01-11T08:00Z"],
    ["the turn of the year", "0 0 24 12 *", "0 0 2 1 *", "2026-12-24T00:00Z", "2027-01-02T00:00Z"],
    ["the end of a short month", "0 0 L * *", "0 0 2 * *", "2027-02-28T00:00Z", "2027-03-02T00:00Z"],
    ["a leap day", "0 0 29 2 *", "0 0 1 3 *", "2028-02-29T00:00Z", "2028-03-01T00:00Z"],
    ["February, from a 31st", "0 0 31 * *", "0 0 15 3 *", "2027-03-31T00:00Z", "2028-03-15T00:00Z"],
    ["a month's first Monday", "0 0 * * 1#1", "0 0 * * 2", "2027-03-01T00:00Z", "2027-03-02T00:00Z"],
  ])("can span %s", (_, start, end, from, to) => expectWindow({ start, end }, from, to));

  it.each([
    ["starts in the skipped hour", "30 2 * * *", "0 6 * * *", "2027-03-28T01:00Z", "2027-03-28T04:00Z"],
    ["ends in the skipped hour", "0 22 * * *", "30 2 * * *", "2027-03-27T21:00Z", "2027-03-28T01:00Z"],
    ["starts in the repeated hour", "30 2 * * *", "0 6 * * *", "2027-10-31T00:30Z", "2027-10-31T05:00Z"],
    ["ends in the repeated hour", "0 22 * * *", "30 2 * * *", "2027-10-30T20:00Z", "2027-10-31T00:30Z"],
  ])("that %s turns when the clock first reaches or passes that time", (_, start, end, from, to) => {
    expectWindow({ start, end, timeZone: "Europe/Berlin" }, from, to);
  });

  it("sets only the bounds that it names, and its maximum wins over the pool's minimum", () => {
    const under = (bounds) =>
      inForce(
        poolWith({ start: "0 8 * * *", end: "0 18 * * *", ...bounds }),
        Date.parse("2027-01-04T12:00Z"),
      );
    expect(under({ minRunners: 0 })).toMatchObject({ minRunners: 0, maxRunners: 10 });
    expect(under({ maxRunners: 3 })).toMatchObject({ minRunners: 1, maxRunners: 3 });
    expect(under({ maxRunners: 0 })).toMatchObject({ minRunners: 0, maxRunners: 0 });
  });

  it("gives way to one that is listed before it", () => {
    const pool = poolWith(
      { start: "0 12 * * *", end: "0 13 * * *", minRunners: 2 },
      { start: "0 8 * * *", end: "0 18 * * *", minRunners: 6, maxRunners: 8 },
    );
    const at = (time) => inForce(pool, Date.parse(`2027-01-04T${time}Z`));
    expect(["07:00", "11:00", "12:30", "13:00"].map((time) => at(time).minRunners)).toEqual([1, 6, 2, 6]);
    expect(at("12:30").maxRunners).toBe(10);
  });
});

describe("across a change of the clocks, a schedule agrees with someone who watches the wall clock", () => {
  const DAY = 24 * 60;
  const STEP = 5;

  it.each([
    ["Europe/Berlin", "2027-03-28T01:00Z"],
    ["Europe/Berlin", "2027-10-31T01:00Z"],
    ["America/New_York", "2027-03-14T07:00Z"],
    ["America/New_York", "2027-11-07T06:00Z"],
    ["Australia/Adelaide", "2027-04-03T16:30Z"],
    ["Australia/Adelaide", "2027-10-02T16:30Z"],
    ["Australia/Lord_Howe", "2027-04-03T15:00Z"],
    ["Australia/Lord_Howe", "2027-10-02T15:30Z"],
    ["America/Santiago", "2027-04-04T03:00Z"],
    ["America/Santiago", "2027-09-05T04:00Z"],
    ["Antarctica/Troll", "2027-10-31T01:00Z"],
  ])("in %s at %s", (timeZone, instant) => {
    const change = Date.parse(instant);
    const format = new Intl.DateTimeFormat("sv", { timeZone, dateStyle: "short", timeStyle: "short" });
    const wall = (at) => Date.parse(`${format.format(at).replace(" ", "T")}Z`) / MINUTE;
    expect(wall(change) - wall(change - MINUTE)).not.toBe(1);
    const readings = Array.from({ length: (30 * 60) / STEP }, (_, index) => {
      const at = change - 27 * HOUR + index * STEP * MINUTE;
      return { at, shows: wall(at) };
    });
    const random = randomStreams(change / HOUR)();
    const nearby = () => (wall(change) + STEP * Math.floor(random() * 36 - 18)) % DAY;
    const cron = (minute) => `${minute % 60} ${Math.floor(minute / 60)} * * *`;

    for (let round = 0; round < 6; round++) {
      const [start, end] = [nearby(), nearby()];
      if (start === end) continue;
      const schedule = { start: cron(start), end: cron(end), timeZone };
      let [on, reached] = [false, readings[0].shows];
      for (const { at, shows } of readings) {
        while (reached < shows) {
          reached++;
          if (reached % DAY === start) on = true;
          if (reached % DAY === end) on = false;
        }
        if (at < change - 2 * HOUR) continue;
        expect(
          holds(schedule, at),
          `${schedule.start} to ${schedule.end}, ${new Date(at).toISOString()}`,
        ).toBe(on);
      }
    }
  });
});
