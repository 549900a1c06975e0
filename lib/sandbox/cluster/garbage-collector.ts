import type { Millis } from "../../core/util/time.ts";
import type { ApiObject } from "./objects.ts";
import type { ClusterState } from "./state.ts";

const COLLECTION_DELAY: Millis = 100;

/** Takes the owner out of its dependents' references, so that they outlive it. */
export function orphanDependents({ store }: ClusterState, owner: ApiObject): void {
  for (const object of [...store.all("Pod"), ...store.all("Secret"), ...store.all("ConfigMap")]) {
    const { ownerReferences = [] } = object.metadata;
    const kept = ownerReferences.filter(({ uid }) => uid !== owner.metadata.uid);
    if (kept.length === ownerReferences.length) continue;
    store.put({
      ...object,
      metadata: { ...object.metadata, ownerReferences: kept.length > 0 ? kept : undefined },
    });
  }
}

/** Deletes each object whose owners are all gone, or never existed. */
export function collectGarbage(state: ClusterState): void {
  const live = new Map<string, ApiObject>();
  const dependents = new Map<string, Set<string>>();

  function isOrphan({ metadata }: ApiObject): boolean {
    const owners = metadata.ownerReferences ?? [];
    const owned = owners.some(({ uid, kind, name }) => {
      const owner = live.get(uid);
      if (owner?.kind !== kind || owner.metadata.name !== name) return false;
      return owner.kind === "Node" || owner.metadata.namespace === metadata.namespace;
    });
    return owners.length > 0 && !owned;
  }

  function collectSoon(uid: string): void {
    state.after(COLLECTION_DELAY, () => {
      const object = live.get(uid);
      if (!object || !isOrphan(object)) return;
      if (object.kind === "Pod") state.deletePodOnRequest(state.recordOf(object));
      else state.store.remove(object);
    });
  }

  state.store.watch(({ type, object }) => {
    const { uid, ownerReferences = [] } = object.metadata;
    if (type === "DELETED") {
      live.delete(uid);
      for (const owner of ownerReferences) dependents.get(owner.uid)?.delete(uid);
      for (const dependent of dependents.get(uid) ?? []) collectSoon(dependent);
      dependents.delete(uid);
      return;
    }
    live.set(uid, object);
    if (type === "MODIFIED") return;
    for (const owner of ownerReferences) {
      if (live.has(owner.uid))
        dependents.set(owner.uid, (dependents.get(owner.uid) ?? new Set<string>()).add(uid));
    }
    if (isOrphan(object)) collectSoon(uid);
  });
}
