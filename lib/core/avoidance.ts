import { isHinted, warningFor } from "./notices.ts";
import type { Runner } from "./runner.ts";
import { type Fault, noticesFor, type Snapshot } from "./snapshot.ts";
import type { Millis } from "./time.ts";

const MOST_AVOIDED = 200;

/** Where a new pod must not go: these nodes, and the nodes of these runners. */
export interface Avoidance {
  nodes: string[];
  runners: string[];
}

/** The nodes that are going or have timed a runner out, unless avoiding them has just left a pod with none. */
export function avoidance(
  runners: readonly Runner[],
  faults: readonly Fault[],
  snapshot: Snapshot,
  now: Millis,
): Avoidance {
  if (runners.some(({ givenUp }) => givenUp?.kind === "waiting" && givenUp.cause === "avoided-nodes")) {
    return { nodes: [], runners: [] };
  }
  // Runners that have ended count too: their going is what leaves room on the node.
  const atRisk = runners.filter((runner) => {
    const notices = noticesFor(snapshot, runner);
    const going = warningFor(runner, notices, now) !== undefined || isHinted(runner, notices, now);
    return going && notices?.stopped === undefined && runner.node?.goneAt === undefined;
  });
  const suspects = [
    ...faults.filter(({ cause }) => cause === "start-timeout"),
    ...atRisk.map(({ name, pod, node }) => ({ runner: name, node: pod?.node, karpenter: node?.karpenter })),
  ];
  return {
    nodes: [...new Set(suspects.flatMap(({ node, karpenter }) => (node && !karpenter ? [node] : [])))].slice(
      0,
      MOST_AVOIDED,
    ),
    runners: suspects.flatMap(({ runner, karpenter }) => (karpenter ? [runner] : [])).slice(0, MOST_AVOIDED),
  };
}
