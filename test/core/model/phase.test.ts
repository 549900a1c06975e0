import { expect, it } from "vitest";
import { isVacated } from "../../../lib/core/lifecycle/drain.ts";
import { countPhases, isLive, phaseOf } from "../../../lib/core/model/phase.ts";
import {
  CREATED,
  completed,
  ended,
  job,
  NOW,
  ONLINE,
  PLANNED,
  RUNNING,
  registration,
  retiring,
  row,
  snapshot,
} from "../../support/rows.ts";

const EVICTED = ended("interrupted", "evicted", NOW);
const FINISHED = ended("finished", undefined, NOW);
const DEREGISTERED = { deregisteredAt: NOW };
const DELETED = { podDeletedAt: NOW };

// biome-ignore format: a table
const LIVE = [
  ["pending", "it has only its row", [PLANNED]],
  ["registering", "its pod lacks a config", [CREATED]],
  ["starting", "it has its config", []],
  ["starting", "its container runs and GitHub shows it offline", [RUNNING, registration("offline")]],
  ["idle", "GitHub shows it online", [ONLINE]],
  ["idle", "it is online and a restored table has set its launch back", [PLANNED, ONLINE]],
  ["busy", "it has a job, though GitHub shows it idle", [ONLINE, job()]],
  ["busy", "GitHub once showed it busy, and now does not", [registration("online", { wasBusy: true })]],
  ["busy", "it has a job and its config was never stored", [CREATED, job()]],
];

// biome-ignore format: a table
const LEAVING = [
  ["retiring", "it was chosen to go and has not ended", [ONLINE, retiring("surplus")]],
  ["terminating", "it was chosen to go and has ended", [retiring("surplus"), ended("retired", "surplus", NOW)]],
  ["terminating", "it has ended with its job still open", [job(), EVICTED]],
  ["terminating", "only its pod is left", [EVICTED, DEREGISTERED]],
  ["terminating", "only its registration is left", [EVICTED, DELETED]],
  ["terminating", "its pod has outlasted the delete", [EVICTED, DEREGISTERED, DELETED, { podLingeredAt: NOW }]],
  ["terminating", "GitHub has yet to say whether it had a job", [ended("unsettled", "crashed", NOW), DEREGISTERED, DELETED]],
  ["gone", "Rollcall has removed its registration and its pod", [EVICTED, DEREGISTERED, DELETED]],
  ["gone", "others have removed both", [EVICTED, registration("gone"), { podGoneAt: NOW }]],
  ["gone", "it saw its job through and its pod is deleted", [completed("success", NOW), FINISHED, DELETED]],
  ["gone", "its pod was refused, so it was never registered", [PLANNED, ended("fault", "spec-refused", NOW), { podGoneAt: NOW }]],
];

it.each(LIVE)("a runner is %s, and holds a slot, when %s", (phase, _, facts) => {
  expect([phaseOf(row(...facts)), isLive(row(...facts))]).toEqual([phase, true]);
});

it.each(LEAVING)("a runner is %s, and holds no slot, when %s", (phase, _, facts) => {
  expect([phaseOf(row(...facts)), isLive(row(...facts))]).toEqual([phase, false]);
});

it("counts each runner in one phase, and an empty phase as 0", () => {
  expect(countPhases([row(ONLINE), row(ONLINE), row(ONLINE, job()), row(ONLINE, EVICTED)])).toEqual({
    pending: 0,
    registering: 0,
    starting: 0,
    idle: 2,
    busy: 1,
    retiring: 0,
    terminating: 1,
    gone: 0,
  });
});

it("lets a pool be uninstalled although GitHub never says whether a crashed runner had a job", () => {
  const unsettled = row(ended("unsettled", "crashed", NOW), { podGoneAt: NOW, deregisteredAt: NOW });
  expect(phaseOf(unsettled)).toBe("terminating");
  expect(isVacated(snapshot({ runners: [unsettled] }))).toBe(true);
  expect(isVacated(snapshot({ runners: [{ ...unsettled, podGoneAt: undefined }] }))).toBe(false);
});
