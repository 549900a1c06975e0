import { inWords } from "../../core/model/causes.ts";
import { phaseOf } from "../../core/model/phase.ts";
import { hadJob, type Runner } from "../../core/model/runner.ts";
import { span } from "../../core/util/span.ts";
import { MINUTE, type Millis, SECOND } from "../../core/util/time.ts";
import { failed, ok, type Verdict, warning } from "../../diagnostics/doctor/finding.ts";
import { itemKeys } from "../../ledger/item-keys.ts";
import { loadPartition, type Partition } from "../../ledger/partition.ts";
import type { Backend } from "../backend/backend.ts";
import { setOverrides, signature } from "../override/overrides.ts";

const PACE = 3 * SECOND;
/** The override outlasts the wait by this, since the functions' clocks may be ahead of ours. */
const MARGIN = 2 * MINUTE;

function cameOnline(runner: Runner): boolean {
  return runner.registration?.firstOnlineAt !== undefined || hadJob(runner);
}

/** Asks for one more spare, and waits for it. Should the command be killed, the override expires by itself. */
export async function smokeTest(
  backend: Backend,
  pool: string,
  patience: Millis,
  progress: (text: string) => void,
): Promise<Verdict> {
  const { ledger, clock } = backend;
  const before = await loadPartition(ledger, pool);
  const settled = new Set(
    [...before.runners.values()]
      .filter((runner) => runner.ending || cameOnline(runner))
      .map(({ name }) => name),
  );
  const signed = await signature(backend);
  try {
    await setOverrides(backend, pool, { smoke: { ...signed, until: signed.at + patience + MARGIN } });
    progress(`Starting a runner in ${pool}, and waiting up to ${span(patience)} for it`);
    for (;;) {
      await clock.sleep(PACE);
      const partition = await loadPartition(ledger, pool);
      const fresh = [...partition.runners.values()].filter(({ name }) => !settled.has(name));
      const waited = clock.now() - signed.at;
      const passed = (partition.state?.counts?.smokeAt ?? 0) >= signed.at;
      const verdict =
        judgeRunners(fresh, waited) ??
        (passed && fresh.every(({ ending }) => ending)
          ? whyNoneIsDue(pool, partition, settled)
          : undefined) ??
        (waited >= patience ? timedOut(partition, fresh, waited) : undefined);
      if (!verdict) continue;
      progress(`${pool}: ${verdict.message}`);
      return verdict;
    }
  } finally {
    // Someone else's later test keeps its own override.
    const standing = (await ledger.read(itemKeys.state(pool)))?.overrides?.smoke;
    if (standing?.at === signed.at) await setOverrides(backend, pool, { smoke: undefined });
  }
}

function judgeRunners(fresh: readonly Runner[], waited: Millis): Verdict | undefined {
  const online = fresh.find(cameOnline);
  if (online) return ok(`${online.name} was online within ${span(waited)}.`);
  for (const { name, ending } of fresh) {
    if (ending?.kind === "fault")
      return failed(`${name} failed because ${inWords(ending)}.`, `rollcall why ${name}`);
  }
  return undefined;
}

/** Undefined if a runner may yet be launched. */
function whyNoneIsDue(
  pool: string,
  { state, runners }: Partition,
  settled: ReadonlySet<string>,
): Verdict | undefined {
  if (!state?.counts) return undefined;
  const { idle, busy, starting, wanted, minRunners = 0, maxRunners = Infinity } = state.counts;
  if (idle + busy + starting >= maxRunners) {
    return warning(
      `No runner can start, since the pool is at its maximum of ${maxRunners}.`,
      `Try again later, or after: rollcall override ${pool} --max ${maxRunners + 1} --for 30m`,
    );
  }
  // More idle runners than are wanted: the extra spare is one of them.
  const spare = [...runners.values()].find(
    (runner) => settled.has(runner.name) && phaseOf(runner) === "idle",
  );
  return spare && idle + busy >= wanted && idle >= minRunners
    ? ok(`No runner was started, since ${spare.name} is online and spare already.`)
    : undefined;
}

function timedOut({ state }: Partition, fresh: readonly Runner[], waited: Millis): Verdict {
  const runner = fresh.findLast(({ ending }) => !ending);
  const reasons = state?.holds.map(({ message }) => message) ?? [];
  if (reasons.length === 0) reasons.push(runner ? `${runner.name} is still starting.` : "None was launched.");
  return failed(
    `No runner came online in ${span(waited)}. ${reasons.join(" ")}`,
    runner ? `kubectl describe pod -n ${runner.target.namespace} ${runner.name}` : "rollcall status",
  );
}
