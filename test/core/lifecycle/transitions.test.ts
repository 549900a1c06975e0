import { expect, it } from "vitest";
import { applyTransition } from "../../../lib/core/lifecycle/transitions.ts";
import { phaseOf } from "../../../lib/core/model/phase.ts";
import { MINUTE } from "../../../lib/core/util/time.ts";
import {
  CREATED,
  ended,
  job,
  NOW,
  ONLINE,
  PLANNED,
  pod,
  registration,
  retiring,
  row,
} from "../../support/rows.ts";

const EARLIER = NOW - MINUTE;
const EVICTED = ended("interrupted", "evicted", EARLIER);
const { ending } = EVICTED;
const DEREGISTERED = { deregisteredAt: EARLIER };
const DELETED = { podDeletedAt: EARLIER, podReadAt: EARLIER };
const CONFIG = { registration: { id: 1, state: "offline" } };

const apply = (runner, kind, fields = {}) =>
  applyTransition(Object.freeze(runner), { kind, at: NOW, ...fields });

// biome-ignore format: a table
it.each([
  ["pod-created", "pending", "registering", [PLANNED], pod()],
  ["config-delivered", "registering", "starting", [CREATED], CONFIG],
  ["assume-delivered", "registering", "starting", [CREATED]],
  ["clear-busy", "busy", "idle", [registration("online", { wasBusy: true })]],
  ["clear-busy", "busy", "busy", [ONLINE, job()]],
  ["deregistration-refused", "idle", "busy", [ONLINE], { id: 1 }],
  ["retire", "idle", "retiring", [ONLINE], { cause: "surplus" }],
  ["end", "busy", "terminating", [job()], { ending }],
  ["revive", "retiring", "busy", [retiring("surplus"), job()]],
  ["revive", "terminating", "idle", [ONLINE, EVICTED]],
  ["deregistered", "terminating", "gone", [EVICTED, DELETED]],
  ["begin-pod-deletion", "terminating", "gone", [EVICTED, DEREGISTERED]],
  ["begin-pod-deletion", "terminating", "gone", [EVICTED, DEREGISTERED, DELETED, { podLingeredAt: EARLIER }]],
  ["cancel-pod-deletion", "gone", "terminating", [EVICTED, DEREGISTERED, DELETED]],
  ["write-off-pod", "terminating", "gone", [EVICTED, DEREGISTERED, { podLingeredAt: EARLIER }]],
  ["write-off-registration", "terminating", "gone", [EVICTED, DELETED]],
])("%s takes a runner from %s to %s", (kind, from, to, facts, fields) => {
  const runner = row(...facts);
  expect([runner, apply(runner, kind, fields)].map(phaseOf)).toEqual([from, to]);
});

// biome-ignore format: a table
it.each([
  ["pod-refused", "is a fault that leaves no pod to delete", [PLANNED], { detail: "no" }, { givenUp: { kind: "fault", cause: "spec-refused", detail: "no", at: NOW }, podGoneAt: NOW }],
  ["give-up", "leaves the ending to the next review", [], { ending }, { givenUp: ending }],
  ["end", "keeps the time of the first ending", [ended("fault", "crashed", EARLIER)], { ending }, { ending }],
  ["revive", "forgets every reason to end", [EVICTED, retiring("aged"), { givenUp: ending }], {}, { ending: undefined, endedAt: undefined, retirement: undefined, givenUp: undefined }],
  ["cancel-pod-deletion", "calls for a fresh read", [DELETED], {}, { podDeletedAt: undefined, podReadAt: undefined }],
  ["write-off-registration", "leaves nothing to ask GitHub", [], {}, { deregisteredAt: NOW, stateAfterStop: "gone" }],
  ["shield-sent", "notes what was sent, and when", [], { shield: { shielded: true } }, { shieldSent: { shielded: true, at: NOW } }],
  ["loss-noted", "marks the job as put forward", [job()], {}, { lossNoted: true }],
])("%s %s", (kind, _, facts, fields, changes) => {
  expect(apply(row(...facts), kind, fields)).toEqual(row(...facts, changes));
});

it.each([
  ["pod-created", [], pod()],
  ["pod-refused", [CREATED], { detail: "no" }],
  ["config-delivered", [], CONFIG],
  ["config-delivered", [PLANNED], CONFIG],
  ["assume-delivered", []],
  ["deregistered", [DEREGISTERED]],
])("%s changes nothing when it is repeated or out of turn (%#)", (kind, facts, fields) => {
  expect(apply(row(...facts), kind, fields)).toEqual(row(...facts));
});
