import { type Pool, RUNNER_CONTAINER, usesScaleSet } from "../core/model/pool.ts";
import { mayShareJobs, scopeOf } from "../core/model/scope.ts";
import { DEFAULT_COMMAND, DEFAULT_IMAGE, selectsWindows } from "./template.ts";

/** Such as `ubuntu-latest`, `ubuntu-24.04-arm`, `windows-2025` and `macos-15-xlarge`. */
const HOSTED_LABEL = /^(ubuntu|windows|macos)-(latest|slim|\d+(\.\d+)?)(-(arm|intel|x?large|vs\d+))?$/i;

export interface Overlap {
  /** The pool whose runners can take the other's jobs. */
  taker: string;
  owner: string;
  labels: string[];
}

/** GitHub gives a job to any runner that has all its labels, whichever pool launched a runner for it. */
export function labelOverlaps(pools: readonly Pick<Pool, "name" | "labels" | "target">[]): Overlap[] {
  return pools.flatMap((taker) => {
    const offered = new Set(taker.labels.map((label) => label.toLowerCase()));
    return pools.flatMap((owner) => {
      if (owner === taker || !mayShareJobs(owner.target.scope, taker.target.scope)) return [];
      const [name = owner.name, ...configured] = owner.labels;
      const labels = configured.length > 0 ? configured : [name];
      const covered = labels.every((label) => offered.has(label.toLowerCase()));
      return covered ? [{ taker: taker.name, owner: owner.name, labels }] : [];
    });
  });
}

/** What is valid but probably not meant, at most one line of each kind per pool. */
export function warnings(pools: readonly Pool[]): string[] {
  const overlaps = labelOverlaps(pools);
  return pools.flatMap((pool) => [
    ...overlapWarning(overlaps.filter(({ owner }) => owner === pool.name)),
    ...hostedLabelWarning(pool),
    ...windowsWarning(pool),
    ...scopeWarning(pool),
  ]);
}

function overlapWarning(overlaps: Overlap[]): string[] {
  const [first] = overlaps;
  if (!first) return [];
  const takers = overlaps.map(({ taker }) => taker).join(", ");
  return [
    `pools.${first.owner}: runners of ${takers} can take its jobs that ask for [${first.labels.join(", ")}]. Give it a label of its own, and use that in runs-on.`,
  ];
}

function hostedLabelWarning({ name, labels }: Pool): string[] {
  const label = labels.find((each) => HOSTED_LABEL.test(each));
  if (label === undefined) return [];
  return [
    `pools.${name}: ${label} is also a label of GitHub's hosted runners. A job that asks for it may run there, while a runner is started for it here. Choose another.`,
  ];
}

function scopeWarning(pool: Pool): string[] {
  const { kind } = scopeOf(pool.target.scope);
  if (kind === "repository" && pool.runnerGroup !== undefined)
    return [`pools.${pool.name}: runnerGroup is ignored, because a repository has no runner groups.`];
  if (kind === "enterprise" && !usesScaleSet(pool)) {
    return [
      `pools.${pool.name}: in an enterprise, a job whose webhook is lost is found only in a recently active repository. source: scale-set is safer.`,
    ];
  }
  return [];
}

function windowsWarning({ name, template }: Pool): string[] {
  const runner = template.spec.containers.find((container) => container.name === RUNNER_CONTAINER);
  const runsLinux = runner?.image === DEFAULT_IMAGE || String(runner?.command) === DEFAULT_COMMAND;
  if (!runsLinux || !selectsWindows(template)) return [];
  return [`pools.${name}: selects Windows, but the default image and command are for Linux. Set both.`];
}
