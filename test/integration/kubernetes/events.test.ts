import { describe, expect, it } from "vitest";
import { withEvents } from "../../../lib/core/observed/pod-events.ts";
import { realSubject, type Subject, sandboxSubject } from "./contract-subjects.ts";
import { useRealCluster } from "./real-cluster.ts";

const OTHER_UID = "00000000-0000-4000-8000-000000000000";

describe("the sandbox cluster", () => contract(sandboxSubject));

describe("a real API server", () => {
  const real = useRealCluster(1);
  contract(() => realSubject(real));
});

function contract(start: () => Promise<Subject>) {
  it("lists a pod's own Events, among which the scheduler's refusal is not taken for Karpenter's", async () => {
    const { cluster, namespace, until } = await start();
    const spec = { nodeSelector: { owner: "nobody" }, containers: [{ name: "runner", image: "runner:1" }] };
    const body = { apiVersion: "v1", kind: "Pod", metadata: { name: "a" }, spec };
    const { uid } = (await cluster.createPod(namespace, "a", body)).pod.metadata;

    const refusal = await until("the scheduler's Event", async () =>
      (await cluster.listEvents(namespace, "a", uid)).find(({ message }) => /nodes/.test(message)),
    );
    expect(refusal).toMatchObject({ type: "Warning", reason: "FailedScheduling" });
    expect(Date.parse(refusal.lastTimestamp ?? refusal.eventTime)).toBeGreaterThan(0);
    expect(withEvents(undefined, [refusal], 0).latest).toEqual([]);
    expect(await cluster.listEvents(namespace, "a", OTHER_UID)).toEqual([]);
    expect(await cluster.listEvents(namespace, "b", uid)).toEqual([]);
  });
}
