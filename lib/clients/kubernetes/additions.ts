import { type Container, type PodTemplate, RUNNER_CONTAINER } from "../../core/model/pool.ts";

type Spec = PodTemplate["spec"];

export interface Named {
  name: string;
  [field: string]: unknown;
}

export interface Mount extends Named {
  mountPath: string;
}

/** What one feature puts into a runner's pod. `env` and `mounts` are the runner container's. */
export interface Addition {
  env?: Named[];
  mounts?: Mount[];
  volumes?: Named[];
  initContainers?: Container[];
}

export const WORK_MOUNT: Mount = { name: "work", mountPath: "/home/runner/_work" };

/** The configuration's schema has checked that these are lists of named things. */
export function listOf<T extends Named>(value: unknown): T[] {
  return Array.isArray(value) ? value : [];
}

export function runnerOf(spec: Spec): Container {
  const runner = spec.containers.find(({ name }) => name === RUNNER_CONTAINER);
  if (!runner) throw new Error(`The template has no container named ${RUNNER_CONTAINER}`);
  return runner;
}

const sameName = (a: Named, b: Named): boolean => a.name === b.name;

/** Windows ignores the case of a variable's name, and most programs do so for the proxy's. */
export const sameVariable = (a: Named, b: Named): boolean => a.name.toLowerCase() === b.name.toLowerCase();

export function samePath(a: Mount, b: Mount): boolean {
  return a.mountPath.replace(/\/$/, "") === b.mountPath.replace(/\/$/, "");
}

const sameMount = (a: Mount, b: Mount): boolean => sameName(a, b) || samePath(a, b);

/** What the template has wins. Ours come first, so that its variables can refer to them. */
export function merged<T extends Named>(
  ours: T[],
  written: unknown,
  clash: (a: T, b: T) => boolean,
): unknown {
  const own = listOf<T>(written);
  const added = ours.filter((item) => !own.some((other) => clash(item, other)));
  return added.length > 0 ? [...added, ...own] : written;
}

export function withAdditions(spec: Spec, additions: readonly Addition[]): Spec {
  const all = <T>(pick: (addition: Addition) => T[] | undefined): T[] =>
    additions.flatMap((addition) => pick(addition) ?? []);
  const [env, mounts] = [all((each) => each.env), all((each) => each.mounts)];
  const [volumes, initContainers] = [all((each) => each.volumes), all((each) => each.initContainers)];
  return {
    ...spec,
    initContainers: merged(initContainers, spec.initContainers, sameName),
    containers: spec.containers.map((container) =>
      container.name === RUNNER_CONTAINER
        ? {
            ...container,
            env: merged(env, container.env, sameVariable),
            volumeMounts: merged(mounts, container.volumeMounts, sameMount),
          }
        : container,
    ),
    volumes: merged(volumes, spec.volumes, sameName),
  };
}
