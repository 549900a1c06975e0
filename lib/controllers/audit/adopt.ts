import { noJobPods } from "../../core/observed/job-pods.ts";
import { type Pod, timeOf } from "../../core/observed/kubernetes-objects.ts";
import {
  FALLBACK_ANNOTATION,
  MODE_ANNOTATION,
  POOL_LABEL,
  poolFinder,
  TEMPLATE_ANNOTATION,
} from "../../core/model/names.ts";
import { podFacts } from "../../core/observed/pod-facts.ts";
import type { Home } from "../../core/model/pool.ts";
import type { Runner } from "../../core/model/runner.ts";
import type { Millis } from "../../core/util/time.ts";
import type { Partition } from "../../ledger/partition.ts";
import { slots } from "../../ledger/item-keys.ts";
import { settleAll } from "../../runtime/settle.ts";
import type { Audit } from "./context.ts";

/** The pool that a pod belongs to. Labels can be copied, so its name must say the same. */
export function poolOfPod(deploymentId: string, pod: Pod): string | undefined {
  const pool = pod.metadata.labels?.[POOL_LABEL];
  return pool === undefined ? undefined : poolFinder(deploymentId, [pool])(pod.metadata.name);
}

/** Gives a row to each pod, job pod and registration of the pool that has none. From there the usual rules apply. True if there was none. */
export async function adoptStrays(
  audit: Audit,
  pool: string,
  home: Home,
  homes: readonly Home[],
  partition: Partition,
): Promise<boolean> {
  const { runtime, survey, connections, ledger } = audit;
  const [pods, registrations] = [await survey.pods(home), await survey.registrations(home)];
  const poolOf = poolFinder(runtime.deployment.id, [pool]);
  const configured = runtime.deployment.pools.find(({ name }) => name === pool);
  const jobPods = noJobPods(configured?.podOptions?.containerMode);
  const withJobPods = jobPods && (await survey.jobPods(home)).items;
  const names = [pods.items, registrations.items, withJobPods].flatMap((items) => [...(items?.keys() ?? [])]);
  const strays = [...new Set(names)].filter((name) => !partition.runners.has(name) && poolOf(name) === pool);

  await settleAll(
    strays.map(async (name) => {
      // The listings may be stale, and the pod may be in another of the pool's homes.
      const runner = await audit.confirm("cluster", home, async (at) => {
        const pod = await connections.cluster(home).readPod(home.namespace, name);
        if (pod) return fromPod(pod, home, at);
        const leftOver = registrations.items?.has(name) || withJobPods?.has(name);
        // One that is online has a pod somewhere, even in a home that was lost with the table.
        const offline = (registrations.items?.get(name)?.state ?? "offline") === "offline";
        return leftOver && (await survey.lacksPod(name, offline ? homes : undefined))
          ? { ...withoutPod(name, home, at), jobPods }
          : undefined;
      });
      const row =
        runner && (await ledger.update(slots.runner(pool, name), (known) => known ?? runner, "absent"));
      if (!row) return;
      partition.runners.set(name, row);
      runtime.log.warn("Took up a runner that the ledger did not have", { pool, runner: name });
    }),
  );
  return strays.length === 0;
}

function fromPod(pod: Pod, home: Home, at: Millis): Runner {
  const facts = podFacts(pod, at);
  const podAt = timeOf(pod.metadata.creationTimestamp) ?? at;
  return {
    name: pod.metadata.name,
    home,
    launchedAt: podAt,
    template: pod.metadata.annotations?.[TEMPLATE_ANNOTATION] ?? "unknown",
    // A container that has started has had its Secret. For any other, registering finds out.
    launch:
      facts.startedAt === undefined
        ? { stage: "created", podAt }
        : { stage: "launched", podAt, secretAt: at },
    fallback: pod.metadata.annotations?.[FALLBACK_ANNOTATION] ? true : undefined,
    pod: facts,
    jobPods: noJobPods(pod.metadata.annotations?.[MODE_ANNOTATION]),
  };
}

export function withoutPod(name: string, home: Home, at: Millis): Runner {
  return {
    name,
    home,
    launchedAt: at,
    template: "unknown",
    launch: { stage: "launched", podAt: at, secretAt: at },
    podGoneAt: at,
    givenUp: { kind: "dropped", cause: "stray", at },
  };
}
