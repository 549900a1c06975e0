import fc from "fast-check";
import { describe, expect, it } from "vitest";
import {
  MOST_SAMPLES,
  pastRunsByPool,
  SAMPLE_LIFE,
  samplesFrom,
  withSample,
} from "../../../lib/core/look-ahead/learn.ts";
import { MINUTE, SECOND } from "../../../lib/core/util/time.ts";
import { NOW } from "../../support/rows.ts";

const RUNS = { seed: 20270104, numRuns: 100 };
const repository = "https://github.com/acme/app";
const named = (name) => ({ repository, workflow: "CI", name });
const BUILD = named("build");

const told = (seconds) => ({ repository, runId: 1, via: "event", at: NOW + seconds * SECOND });
const ended = (name, seconds, more = {}) => ({
  ...named(name),
  ...told(seconds),
  type: "ended",
  wait: 0,
  duration: MINUTE,
  succeeded: true,
  ...more,
});
const arrived = (seconds, more = {}) => ({ ...told(seconds), type: "arrived", pool: "linux", ...more });
const followersIn = (timings) =>
  Object.fromEntries(
    samplesFrom(timings).map(({ job, sample }) => [job.name, Object.fromEntries(sample[4])]),
  );

const sample = (run, count = 2) => [NOW + run * MINUTE, run, 0, MINUTE, count > 0 ? [["linux", count]] : []];
const learn = (samples, bucket?) =>
  samples.reduce((known, [job, each]) => withSample(known, job, each), bucket);
const ofBuild = (...samples) => learn(samples.map((each) => [BUILD, each]));

describe("the followers of a job", () => {
  it.each([
    ["those queued within 10 s of its end", [arrived(0), arrived(10), arrived(11)], { linux: 2 }],
    ["one that rounding puts a second before its end", [arrived(-1), arrived(-2)], { linux: 1 }],
    ["counted by pool", [arrived(1), arrived(1, { pool: "gpu" })], { linux: 1, gpu: 1 }],
    ["counted once if both sources tell of them", [arrived(1), arrived(1, { via: "message" })], { linux: 1 }],
    ["of no other run", [arrived(1, { runId: 2 }), arrived(1, { repository: `${repository}s` })], {}],
  ])("are %s", (_, arrivals, followers) => {
    expect(followersIn([ended("build", 0), ...arrivals])).toEqual({ build: followers });
  });

  it("are none if it failed", () => {
    expect(followersIn([ended("build", 0, { succeeded: false }), arrived(1)])).toEqual({ build: {} });
  });

  it("are not those that were queued with it, however short it is", () => {
    expect(followersIn([ended("build", 1, { duration: SECOND }), arrived(0)])).toEqual({ build: {} });
  });

  it("belong to the job that ended last", () => {
    const timings = [ended("lint", 0), ended("build", 3), arrived(4)];
    expect(followersIn(timings)).toEqual({ lint: {}, build: { linux: 1 } });
  });

  it("are the same in whatever order they were recorded", () => {
    const ends = [ended("a", 0), ended("b", 7), ended("c", 30)];
    const timings = [...ends, ...[1, 2, 8, 20, 31].map((seconds) => arrived(seconds))];
    fc.assert(
      fc.property(fc.shuffledSubarray(timings, { minLength: timings.length }), (shuffled) => {
        expect(followersIn(shuffled)).toEqual({ a: { linux: 2 }, b: { linux: 1 }, c: { linux: 1 } });
      }),
      RUNS,
    );
  });
});

describe("a bucket", () => {
  it("is not made for a job that nothing followed", () => {
    expect(ofBuild(sample(1, 0))).toBeUndefined();
  });

  it.each([
    ["nothing after one run", [sample(1)], 0, undefined],
    ["nothing after one run that was learned twice", [sample(1), sample(1)], 0, undefined],
    ["every run, newest first", [sample(1, 2), sample(3, 4), sample(2, 0)], 0, [4, 0, 2]],
    ["nothing once a run has expired", [sample(1), sample(2)], SAMPLE_LIFE + MINUTE, undefined],
  ])("tells of %s", (_, samples, later, followers) => {
    const runs = pastRunsByPool(ofBuild(...samples), BUILD, NOW + later).get("linux");
    expect(runs?.map((run) => run[2])).toEqual(followers);
  });

  it("forgets a job that nothing follows any more", () => {
    const alone = Array.from({ length: MOST_SAMPLES }, (_, run) => sample(run + 2, 0));
    expect(ofBuild(sample(1), ...alone)).toEqual({ jobs: [] });
  });

  it("keeps a job that repeats among names that never do", () => {
    const strangers = Array.from({ length: 50 }, (_, run) => [named(`test ${run}`), sample(run + 3)]);
    const bucket = learn(strangers, ofBuild(sample(1), sample(2)));
    expect(pastRunsByPool(bucket, BUILD, NOW).get("linux")).toHaveLength(2);
  });

  it("stays bounded, whatever it is told", () => {
    const runs = fc.tuple(fc.constantFrom("a", "a", "a", "a", "a", "a", "b", "c"), fc.nat(500), fc.nat(3));
    let fullest = 0;
    fc.assert(
      fc.property(fc.array(runs, { minLength: 40, maxLength: 60 }), (all) => {
        const { jobs } = learn(all.map(([name, run, count]) => [named(name), sample(run, count)]));
        expect(jobs.length).toBeLessThanOrEqual(2);
        fullest = Math.max(fullest, ...jobs.map(({ samples }) => samples.length));
      }),
      { ...RUNS, numRuns: 30 },
    );
    expect(fullest).toBe(MOST_SAMPLES);
  });

  it("is the same in whatever order, and however often, a job's followed runs are learned", () => {
    const samples = Array.from({ length: 20 }, (_, run) => sample(run, 1 + (run % 3)));
    const twice = [...samples, ...samples];
    const expected = ofBuild(...samples);
    fc.assert(
      fc.property(fc.shuffledSubarray(twice, { minLength: twice.length }), (shuffled) => {
        expect(ofBuild(...shuffled)).toEqual(expected);
      }),
      { ...RUNS, numRuns: 30 },
    );
  });
});
