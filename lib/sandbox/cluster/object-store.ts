import type { ApiObject, Kind, Kinds } from "./objects.ts";

export interface StoreEvent {
  type: "ADDED" | "MODIFIED" | "DELETED";
  object: ApiObject;
  previous?: ApiObject;
}

/** Stands for etcd. Objects are replaced, never changed in place, so a list of them is a snapshot. */
export class ObjectStore {
  private version = 0;
  private readonly watchers: ((event: StoreEvent) => void)[] = [];
  private readonly objects: { [K in Kind]: Map<string, Kinds[K]> } = {
    Pod: new Map(),
    Secret: new Map(),
    ConfigMap: new Map(),
    Node: new Map(),
  };

  get resourceVersion(): string {
    return String(this.version);
  }

  get<K extends Kind>(kind: K, namespace: string | undefined, name: string): Kinds[K] | undefined {
    return this.objects[kind].get(keyOf({ namespace, name }));
  }

  all<K extends Kind>(kind: K): Kinds[K][] {
    return [...this.objects[kind].values()];
  }

  put<T extends ApiObject>(object: T): T {
    const known = this.objects[object.kind].has(keyOf(object.metadata));
    return this.commit(known ? "MODIFIED" : "ADDED", object);
  }

  remove<T extends ApiObject>(object: T): T {
    return this.commit("DELETED", object);
  }

  /** As a write to something that is not simulated would. Returns the new version. */
  skipVersion(): number {
    this.version += 1;
    return this.version;
  }

  /** Hears of every change, in the order of their versions. */
  watch(watcher: (event: StoreEvent) => void): void {
    this.watchers.push(watcher);
  }

  private commit<T extends ApiObject>(type: StoreEvent["type"], next: T): T {
    this.version += 1;
    const object = { ...next, metadata: { ...next.metadata, resourceVersion: this.resourceVersion } };
    const objects: Map<string, ApiObject> = this.objects[object.kind];
    const previous = objects.get(keyOf(object.metadata));
    if (type === "DELETED") objects.delete(keyOf(object.metadata));
    else objects.set(keyOf(object.metadata), object);
    for (const watcher of this.watchers) watcher({ type, object, previous });
    return object;
  }
}

function keyOf({ namespace, name }: { namespace?: string; name: string }): string {
  return `${namespace ?? ""}/${name}`;
}
