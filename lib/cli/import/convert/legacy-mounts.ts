import { WORK_MOUNT } from "../../../clients/kubernetes/additions.ts";
import type { PlacedSet } from "../arc-set.ts";
import type { Report } from "../report.ts";
import { type Mapping, mappings, text } from "../tree.ts";

const OLD_HOME = "/runner";
/** The legacy controller added these to each pod, so a container could mount them undeclared. */
const IMPLIED = ["runner", "work", "var-run"];

/** Moves what is mounted in the old work directory to the new one, in each of the containers. */
export function moveMounts(
  set: PlacedSet,
  old: Mapping,
  containers: readonly Mapping[],
  report: Report,
): void {
  const workDir = (text(old.workDir) ?? `${OLD_HOME}/_work`).replace(/\/$/, "");
  const declared = new Set(mappings(old.volumes).map(({ name }) => name));
  const say = (message: string): void => report.note(set, ["template", "spec", "volumeMounts"], message);
  for (const container of containers) {
    for (const mount of mappings(container.volumeMounts)) {
      const path = String(mount.mountPath).replace(/\/$/, "");
      const what = `${container.name}'s mount of ${mount.name}`;
      const rest = isAtOrBelow(path, workDir) ? path.slice(workDir.length) : undefined;
      if (rest !== undefined && workDir !== WORK_MOUNT.mountPath) {
        mount.mountPath = `${WORK_MOUNT.mountPath}${rest}`;
        say(`${what} is moved from ${path} to ${mount.mountPath}, since jobs now run there.`);
      } else if (rest === undefined && (isAtOrBelow(workDir, path) || isAtOrBelow(path, OLD_HOME))) {
        say(
          `warning: ${what} stays at ${path}, which the runner no longer uses. It is in /home/runner, and jobs run in ${WORK_MOUNT.mountPath}.`,
        );
      }
      if (IMPLIED.includes(String(mount.name)) && !declared.has(mount.name)) {
        declared.add(mount.name);
        old.volumes = [...mappings(old.volumes), { name: mount.name, emptyDir: {} }];
        say(
          `warning: the volume ${mount.name}, which the legacy controller added, is written out as an emptyDir.`,
        );
      }
    }
  }
}

function isAtOrBelow(path: string, folder: string): boolean {
  return `${path}/`.startsWith(`${folder}/`);
}
