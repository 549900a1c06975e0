import { expect, it } from "vitest";
import { withEvents } from "../../../lib/core/observed/pod-events.ts";

const at = (second) => new Date(second * 1000).toISOString();
const warning = (reason, fields) => ({ metadata: { name: "e" }, type: "Warning", reason, ...fields });

it("keeps the latest event of each reason, however it is dated", () => {
  const events = [
    warning("FailedMount", { message: "old", lastTimestamp: at(1) }),
    warning("FailedMount", { message: "new", eventTime: at(1), series: { lastObservedTime: at(9) } }),
    warning("FailedCreatePodSandBox", { message: "no\naddress", eventTime: at(5) }),
    warning("Undated", { metadata: { name: "e", creationTimestamp: at(3) } }),
  ];
  expect(withEvents(undefined, events, 10).latest).toEqual([
    { reason: "FailedMount", message: "new", at: 9000 },
    { reason: "FailedCreatePodSandBox", message: "no address", at: 5000 },
    { reason: "Undated", message: "", at: 3000 },
  ]);
});

it("leaves out what the pod's status says already", () => {
  const events = [
    warning("FailedScheduling", { message: "0/3 nodes are available" }),
    warning("Pulling", { type: "Normal" }),
  ];
  expect(withEvents(undefined, events, 10).latest).toEqual([]);
});

it("stays small, whatever the pod has been through", () => {
  const events = Array.from({ length: 50 }, (_, n) => warning(`Reason${n}`, { message: "x ".repeat(900) }));
  expect(JSON.stringify(withEvents(undefined, events, 10)).length).toBeLessThan(2000);
});

it("keeps what it knew when a read fails", () => {
  const known = withEvents(undefined, [warning("FailedMount", {})], 10);
  expect(withEvents(known, undefined, 20)).toEqual({ readAt: 20, latest: known.latest, unread: true });
});
