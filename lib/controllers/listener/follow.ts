import type { Collection } from "../../clients/kubernetes/collection.ts";
import { doubling, SECOND } from "../../core/util/time.ts";
import { pauseUntil, unlessStopped } from "../../runtime/pause.ts";
import type { Runtime } from "../../runtime/runtime.ts";
import { TransientError } from "../../runtime/transient-error.ts";

export interface Sink<T> {
  /** All there is. After the first, it stands for changes that were missed. */
  replace(items: T[], first: boolean): void;
  change(object: T, deleted: boolean): void;
}

export type Listed<T> = Awaited<ReturnType<Collection<T>["list"]>>;

/** Keeps a sink up with a collection until `signal` is aborted, through dropped connections and expired versions. */
export async function follow<T>(
  { clock, log }: Pick<Runtime, "clock" | "log">,
  collection: Collection<T>,
  sink: Sink<T>,
  signal: AbortSignal,
  listing?: Promise<Listed<T> | undefined>,
): Promise<void> {
  const listed = listing && (await unlessStopped(signal, () => listing));
  // The listing is emptied, since this call and its caller would otherwise hold every object until they end.
  if (listed) sink.replace(listed.items.splice(0), true);
  let version = listed?.version;
  let first = !listed;
  let failures = 0;

  const watchOnce = async (): Promise<void> => {
    if (version === undefined) {
      const anew = await unlessStopped(signal, () => collection.list());
      if (!anew) return;
      sink.replace(anew.items, first);
      [version, first] = [anew.version, false];
    }
    const watch = await unlessStopped(signal, collection.watch.bind(collection, version), (late) =>
      late.close(),
    );
    if (!watch) return;
    signal.addEventListener("abort", watch.close);
    try {
      if (signal.aborted) return;
      for await (const change of watch.changes) {
        version = change.type === "expired" ? undefined : change.version;
        if (version !== undefined) failures = 0;
        if ("object" in change) sink.change(change.object, change.type === "deleted");
      }
    } finally {
      signal.removeEventListener("abort", watch.close);
      watch.close();
    }
  };

  while (!signal.aborted) {
    const startedAt = clock.now();
    try {
      await watchOnce();
    } catch (error) {
      if (!(error instanceof TransientError)) throw error;
      if (failures === 1) log.warn(`The listener cannot watch, and keeps trying: ${error.message}`);
    }
    // A watch that lasted has worked, however it ended. One that did not is paced, whatever the reason.
    failures = clock.now() - startedAt > 30 * SECOND ? 0 : failures + 1;
    await pauseUntil(clock, startedAt + doubling(SECOND / 2, failures, 30 * SECOND), signal);
  }
}
