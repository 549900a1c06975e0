import { MINUTE, type Millis, SECOND } from "../../core/util/time.ts";
import type { Feed, Sink } from "../streams.ts";
import { type Selection, selection, wholeNumber } from "./listings.ts";
import type { StoreEvent } from "./object-store.ts";
import type { Kind } from "./objects.ts";
import { Refusal } from "./refusals.ts";
import type { ClusterState } from "./state.ts";

/** The least that a real watch cache keeps. */
const HISTORY_LIFE = 75 * SECOND;
const BOOKMARK_INTERVAL = MINUTE;
const DEFAULT_TIMEOUT = 30 * MINUTE;

interface History {
  /** Oldest first. */
  changes: { at: Millis; event: StoreEvent }[];
  /** The oldest version from which a watch misses nothing. */
  oldest: number;
}

interface Watch {
  kind: Kind;
  selects: Selection;
  sink: Sink;
  cancelTimeout?: () => void;
  cancelBookmark?: () => void;
}

/** Answers watches: first what has changed since the version asked for, then each change as it is made. */
export class Watches {
  private readonly open = new Set<Watch>();
  private readonly histories = new Map<Kind, History>();

  constructor(
    private readonly state: ClusterState,
    private readonly reachable: () => boolean,
  ) {
    for (const kind of ["Pod", "Node"] as const) this.histories.set(kind, { changes: [], oldest: 0 });
    state.store.watch((event) => {
      const { kind } = event.object;
      this.historyOf(kind)?.changes.push({ at: state.now(), event });
      for (const watch of this.open) if (watch.kind === kind) tell(watch, event);
    });
  }

  get count(): number {
    return this.open.size;
  }

  feed(kind: Kind, namespace: string | undefined, query: URLSearchParams): Feed {
    const selects = selection(namespace, query);
    const since = wholeNumber(query, "resourceVersion");
    const timeout = wholeNumber(query, "timeoutSeconds") * SECOND || DEFAULT_TIMEOUT;
    let watch: Watch | undefined;
    return {
      follow: (sink) => {
        const begun: Watch = { kind, selects, sink };
        watch = begun;
        this.open.add(begun);
        begun.cancelTimeout = this.state.after(timeout, () => this.end(begun));
        if (query.get("allowWatchBookmarks") === "true") this.bookmarkLater(begun);
        if (this.reachable()) this.catchUp(begun, since);
        else this.end(begun, connectionReset());
      },
      close: () => watch && this.forget(watch),
    };
  }

  drop(): void {
    for (const watch of this.open) this.end(watch, connectionReset());
  }

  expireHistory(): void {
    const oldest = this.state.store.skipVersion();
    for (const kind of this.histories.keys()) this.histories.set(kind, { changes: [], oldest });
  }

  /** As on a real server, version 0 or none starts with each object as it now is. */
  private catchUp(watch: Watch, since: number): void {
    const history = this.historyOf(watch.kind);
    if (since === 0 || !history) {
      for (const object of this.state.store.all(watch.kind)) tell(watch, { type: "ADDED", object });
    } else if (since < history.oldest) {
      const refusal = new Refusal(410, "Expired", `too old resource version: ${since} (${history.oldest})`);
      send(watch, "ERROR", refusal.status);
      this.end(watch);
    } else {
      for (const { event } of history.changes) if (versionOf(event) > since) tell(watch, event);
    }
  }

  private historyOf(kind: Kind): History | undefined {
    const history = this.histories.get(kind);
    const cutoff = this.state.now() - HISTORY_LIFE;
    // Trimmed a second's worth at a time, since each trim moves the whole array.
    if (history?.changes[0] && history.changes[0].at < cutoff - SECOND) {
      const { changes } = history;
      const kept = changes.findIndex(({ at }) => at >= cutoff);
      for (const { event } of changes.splice(0, kept < 0 ? changes.length : kept)) {
        history.oldest = versionOf(event);
      }
    }
    return history;
  }

  private bookmarkLater(watch: Watch): void {
    watch.cancelBookmark = this.state.after(BOOKMARK_INTERVAL, () => {
      const { resourceVersion } = this.state.store;
      this.bookmarkLater(watch);
      send(watch, "BOOKMARK", { kind: watch.kind, apiVersion: "v1", metadata: { resourceVersion } });
    });
  }

  private end(watch: Watch, error?: Error): void {
    this.forget(watch);
    watch.sink.end(error);
  }

  private forget(watch: Watch): void {
    this.open.delete(watch);
    watch.cancelTimeout?.();
    watch.cancelBookmark?.();
  }
}

/** An object that starts or stops matching reads as added or deleted. */
function tell(watch: Watch, { type, object, previous }: StoreEvent): void {
  const matched = previous !== undefined && watch.selects(previous);
  if (watch.selects(object)) send(watch, matched ? type : "ADDED", object);
  else if (matched) {
    const { resourceVersion } = object.metadata;
    send(watch, "DELETED", { ...previous, metadata: { ...previous.metadata, resourceVersion } });
  }
}

function send({ sink }: Watch, type: string, object: object): void {
  sink.line(JSON.stringify({ type, object }));
}

function versionOf({ object }: StoreEvent): number {
  return Number(object.metadata.resourceVersion);
}

function connectionReset(): Error {
  return Object.assign(new Error("The connection to the API server was reset"), { code: "ECONNRESET" });
}
