import * as z from "zod/mini";
import { parseJson } from "../../core/util/json.ts";
import { memoised } from "../../core/util/memoised.ts";
import { SECOND } from "../../core/util/time.ts";
import { compiled } from "../../runtime/compiled.ts";
import { TransientError } from "../../runtime/transient-error.ts";
import { type Call, type KubernetesApi, transientErrorOf } from "./api.ts";

/** A page is parsed whole before its unread fields are dropped, and a node alone can be 20 kB. */
const PAGE_SIZE = 100;
/** Short, so that a connection which has died without a word is soon replaced. */
const WATCH_SECONDS = 120;
const GONE = 410;

export type Change<T> =
  | { type: "changed" | "deleted"; version: string; object: T }
  | { type: "bookmark"; version: string }
  /** The server cannot go on from that version. Only a new listing can. */
  | { type: "expired" };

export interface Watch<T> {
  changes: AsyncIterable<Change<T>>;
  close(): void;
}

const pageSchema = z.object({ continue: z.optional(z.string()), resourceVersion: z.string() });
const versionSchema = z.object({ metadata: z.object({ resourceVersion: z.string() }) });
const eventSchema = z.object({ type: z.string(), object: z.unknown() });

const listSchemaOf = memoised(<T>(item: z.ZodMiniType<T>) =>
  z.compile(z.object({ items: z.array(item), metadata: pageSchema })),
);

/** Objects of one kind that can be listed, and watched from a listing on. */
export class Collection<T> {
  constructor(
    private readonly api: KubernetesApi,
    private readonly call: Pick<Call, "route" | "query">,
    private readonly item: z.ZodMiniType<T>,
  ) {}

  async list(): Promise<{ items: T[]; version: string }> {
    const all: { items: T[]; version: string } = { items: [], version: "" };
    for await (const { items, version } of this.pages()) {
      all.items.push(...items);
      all.version = version;
    }
    return all;
  }

  async *pages(): AsyncIterable<{ items: T[]; version: string; more: boolean }> {
    const schema = listSchemaOf(this.item);
    for (let token: string | undefined; ; ) {
      const { value, refusal } = await this.api.send(
        this.with({ limit: PAGE_SIZE, continue: token }),
        schema,
      );
      if (refusal) throw transientErrorOf(refusal);
      token = value.metadata.continue;
      yield { items: value.items, version: value.metadata.resourceVersion, more: Boolean(token) };
      if (!token) return;
    }
  }

  async watch(version: string): Promise<Watch<T>> {
    const call = this.with({
      allowWatchBookmarks: true,
      resourceVersion: version,
      timeoutSeconds: WATCH_SECONDS,
      watch: true,
    });
    const { status, lines, close } = await this.api.open(call, (WATCH_SECONDS + 10) * SECOND);
    return { changes: this.changesIn(status, lines), close };
  }

  private with(query: Call["query"]): Call {
    return { ...this.call, query: { ...this.call.query, ...query } };
  }

  private async *changesIn(status: number, lines: AsyncIterable<string>): AsyncIterable<Change<T>> {
    if (status === GONE) return yield { type: "expired" };
    if (status !== 200) {
      const message =
        status === 403 ? "it cannot watch resource of this kind" : `a watch was answered ${status}`;
      throw transientErrorOf({ status, message });
    }
    for await (const line of lines) {
      const event = parseJson(line, compiled(eventSchema));
      if (event?.type === "ERROR") return yield { type: "expired" };
      const version = compiled(versionSchema).safeParse(event?.object).data?.metadata.resourceVersion;
      const object =
        event?.type === "BOOKMARK" ? undefined : compiled(this.item).safeParse(event?.object).data;
      if (version === undefined)
        throw new TransientError("cluster-unavailable", "a watch's event could not be read");
      yield object
        ? { type: event?.type === "DELETED" ? "deleted" : "changed", version, object }
        : { type: "bookmark", version };
    }
  }
}
