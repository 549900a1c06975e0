import assert from "node:assert/strict";
import { type Case, CONTAINER } from "../stage.ts";

const HOSTNAME = "kubernetes.io/hostname";
const REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution";

/** The exact ways to keep a pod off a node, and why Rollcall uses none of them beside Karpenter. */
export const exclusions: Case = {
  async play(stage) {
    const api = stage.plane.admin.client;
    const create = (name: string, affinity?: object) =>
      api.send("POST", stage.path("pods"), {
        metadata: { name, labels: { name } },
        spec: { nodeSelector: stage.nodeSelector, restartPolicy: "Never", containers: [CONTAINER], affinity },
      });
    const nodeOf = (pod: string) =>
      stage.until(`a node for ${pod}`, async () => (await stage.pod(pod)).spec.nodeName);
    await create("first");
    const node = await nodeOf("first");

    const notIn = (key: string, value: string) => [{ key, operator: "NotIn", values: [value] }];
    const hostname = stage.launched.get(node).metadata.labels[HOSTNAME];
    for (const [name, term, objection] of [
      ["by-name", { matchFields: notIn("metadata.name", node) }, "matchFields is not supported"],
      ["by-hostname", { matchExpressions: notIn(HOSTNAME, hostname) }, `${HOSTNAME} is not allowed`],
    ] as const) {
      await create(name, { nodeAffinity: { [REQUIRED]: { nodeSelectorTerms: [term] } } });
      await stage.until(`Karpenter to refuse the pod ${name}`, async () =>
        (await stage.events("FailedScheduling")).some(
          ({ involvedObject, message }) => involvedObject.name === name && message.includes(objection),
        ),
      );
    }
    assert.equal(stage.launched.size, 1, "Karpenter launched a node for a pod that excludes one");

    await stage.until("the first pod to be failed", async () => {
      const running = (await stage.pod("first")).status.phase === "Running";
      return running && api.send("PATCH", stage.path("pods/first/status"), { status: { phase: "Failed" } });
    });
    const apart = { topologyKey: HOSTNAME, labelSelector: { matchLabels: { name: "first" } } };
    await create("apart", { podAntiAffinity: { [REQUIRED]: [apart] } });
    assert.equal(await nodeOf("apart"), node, "Anti-affinity to a pod that has ended kept another away");
    return "Karpenter ignores a pod that excludes a name or a hostname, and an ended pod repels none";
  },
};
