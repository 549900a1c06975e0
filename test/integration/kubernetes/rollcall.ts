import { expect, onTestFinished } from "vitest";
import { parseConfig } from "../../../lib/config/load.ts";
import { poolPartition } from "../../../lib/ledger/item-keys.ts";
import { Partition } from "../../../lib/ledger/partition.ts";
import type { Pod } from "../../../lib/sandbox/cluster/objects.ts";
import { outcomes } from "../../../lib/sandbox/ledger-summary.ts";
import { startHandlers } from "../support/handlers.ts";
import { type NodeOptions, startKubelet } from "../support/kubelet.ts";
import { type Probe, until } from "../support/tools.ts";
import { BASE_CONFIG, type RealCluster } from "./real-cluster.ts";

const POOL = "linux";
/** Stands for the minute between audits. */
const AUDIT_INTERVAL = 500;

interface Options {
  minRunners?: number;
  maxRunners?: number;
  metadata?: object;
  spec?: object;
  /** More keys for the pool, and for the top level. */
  pool?: object;
  top?: object;
  node?: NodeOptions;
}

export type Rollcall = Awaited<ReturnType<typeof startRollcall>>;

/**
 * The real handlers with one pool, between the simulated GitHub and the real API server, until the test ends.
 * The pool has a namespace and one node of its own. Nothing happens before a job or an audit.
 */
export async function startRollcall(
  real: RealCluster,
  { metadata, spec, node: first, pool, top, ...size }: Options = {},
) {
  const { plane } = real;
  const admin = plane.admin.client;
  const namespace = await real.takeNamespace();
  const nodeSelector = { owner: namespace };
  const template = { metadata, spec: { nodeSelector, ...spec } };
  const config = parseConfig({
    ...BASE_CONFIG,
    ...top,
    namespace,
    pools: { [POOL]: { ...size, ...pool, template } },
  });

  const { host, github, store, tap, requests, failures, stop } = startHandlers(plane, namespace, config);
  const kubelet = await startKubelet(plane, { startRunner: github.startRunner, nodes: 0 });
  onTestFinished(async () => {
    await kubelet.stop();
    stop();
    expect(failures).toEqual([]);
  });

  const addNode = (options: NodeOptions = {}) =>
    kubelet.addNode({ ...options, labels: { ...nodeSelector, ...options.labels } });
  const partition = () => new Partition(store.items().filter(({ pk }) => pk === poolPartition(POOL)));
  const endings = () => outcomes(store.items(), POOL);
  const path = (resource: string, name = "") => `/api/v1/namespaces/${namespace}/${resource}/${name}`;

  let auditedAt = 0;
  function auditUntil<T>(what: string, probe: Probe<T>): Promise<T> {
    return until(what, async () => {
      if (Date.now() - auditedAt >= AUDIT_INTERVAL) {
        await host.audit();
        auditedAt = Date.now();
      }
      return probe();
    }).catch((error) => {
      throw new Error(`${error.message}. The ledger holds ${JSON.stringify(store.items())}`);
    });
  }

  return {
    namespace,
    nodeSelector,
    node: await addNode(first),
    addNode,
    host,
    github,
    kubelet,
    tap,
    /** All that it has sent to the API server. */
    requests,
    partition,
    endings,
    path,
    auditUntil,
    pods: () => admin.list<Pod>(path("pods")),
    pod: (name: string) => admin.find<Pod>(path("pods", name)),
    queueJobs: (count: number, runs: number) => github.queueJobs({ count, runs, labels: [POOL] }),
    hold: (code: string) =>
      auditUntil(`the hold ${code}`, () => partition().state?.holds.find((hold) => hold.code === code)),
    ending: (name: string) => auditUntil(`${name} to end`, () => endings().get(name)),
    /** The name of a runner that the ledger knows to be idle, and on which node. */
    idleRunner: (except?: string) =>
      auditUntil("an idle runner", () => {
        const live = [...partition().runners.values()].filter(
          ({ name, ending }) => !ending && name !== except,
        );
        return live.find(({ registration, node }) => registration?.state === "online" && node)?.name;
      }),
  };
}
