import * as z from "zod/mini";
import { SECOND } from "../../../core/util/time.ts";
import {
  type ActionsService,
  API_VERSION,
  isMissing,
  readAnswer,
  type ServiceCall,
  unless,
} from "./actions-service.ts";
import { statisticsSchema } from "./message.ts";
import { listOf, SETS } from "./scale-sets.ts";

/** GitHub holds a poll for 50 s, and has been seen to take 88. */
const POLL_TIMEOUT = 100 * SECOND;

const sessionSchema = z.object({
  sessionId: z.string().check(z.regex(/^[\w-]+$/)),
  messageQueueUrl: z.url(),
  messageQueueAccessToken: z.string(),
  statistics: z.nullish(statisticsSchema),
});

type Grant = z.infer<typeof sessionSchema>;

/** The one session that a scale set allows, and its queue of messages. */
export class SetSession {
  private constructor(
    private readonly service: ActionsService,
    private readonly setId: number,
    private grant: Grant,
    /** Whether its statistics are those of a refresh, which GitHub's own client never reads. */
    public isRefreshed = false,
  ) {}

  /** Resumes our earlier session, or else opens one. Undefined if another is open. */
  static async take(
    service: ActionsService,
    setId: number,
    earlierId: string | undefined,
    ownerName: string,
  ): Promise<SetSession | undefined> {
    const resumed = earlierId === undefined ? undefined : await SetSession.resume(service, setId, earlierId);
    return resumed ?? SetSession.open(service, setId, ownerName);
  }

  private static async open(
    service: ActionsService,
    setId: number,
    ownerName: string,
  ): Promise<SetSession | undefined> {
    const text = await service
      .call({ method: "POST", path: `${SETS}/${setId}/sessions`, body: { ownerName } })
      .catch(unless((refused) => refused.status === 409 || refused.is("SessionConflict")));
    return text === undefined ? undefined : new SetSession(service, setId, readAnswer(text, sessionSchema));
  }

  /** Takes up a session that was opened elsewhere. If GitHub refuses, closes it to make way for a new one. */
  private static async resume(
    service: ActionsService,
    setId: number,
    id: string,
  ): Promise<SetSession | undefined> {
    const path = `${SETS}/${setId}/sessions/${encodeURIComponent(id)}`;
    const anyRefusal = unless(() => true);
    const text = await service.call({ method: "PATCH", path }).catch(anyRefusal);
    if (text !== undefined) return new SetSession(service, setId, readAnswer(text, sessionSchema), true);
    await service.call({ method: "DELETE", path }).catch(anyRefusal);
    return undefined;
  }

  get id(): string {
    return this.grant.sessionId;
  }

  /** As of its opening, or of the last refresh. */
  get statistics(): Grant["statistics"] {
    return this.grant.statistics;
  }

  async refresh(): Promise<void> {
    const path = `${SETS}/${this.setId}/sessions/${this.id}`;
    this.grant = readAnswer(await this.service.call({ method: "PATCH", path }), sessionSchema);
    this.isRefreshed = true;
  }

  async close(): Promise<void> {
    const path = `${SETS}/${this.setId}/sessions/${this.id}`;
    await this.service.call({ method: "DELETE", path }).catch(unless(isMissing));
  }

  /** The next message, or nothing if none came. GitHub assigns no more jobs than `capacity`. */
  poll(lastMessageId: number | undefined, capacity: number): Promise<string> {
    return this.onQueue((path) => ({
      method: "GET",
      path,
      query: lastMessageId ? { lastMessageId: String(lastMessageId) } : undefined,
      headers: {
        accept: `application/json; api-version=${API_VERSION}`,
        "x-scalesetmaxcapacity": String(capacity),
      },
      timeout: POLL_TIMEOUT,
    }));
  }

  async acknowledge(messageId: number): Promise<void> {
    const deletion = (queue: string): ServiceCall => {
      const url = new URL(queue);
      url.pathname += `/${messageId}`;
      return { method: "DELETE", path: url.href };
    };
    // The listener before this one may have had the same message.
    await this.onQueue(deletion).catch(unless(isMissing));
  }

  async acquire(requestIds: number[]): Promise<void> {
    if (requestIds.length === 0) return;
    await this.onQueue(() => ({
      method: "POST",
      path: `${SETS}/${this.setId}/acquirejobs`,
      body: requestIds,
    }));
  }

  /** For jobs whose offer went with an earlier session. Not every server can list them. */
  async acquireAll(): Promise<void> {
    const text = await this.service
      .call({ method: "GET", path: `${SETS}/${this.setId}/acquirablejobs` })
      .catch(unless(() => true));
    const offers = text ? readAnswer(text, listOf(z.object({ runnerRequestId: z.int() }))).value : [];
    await this.acquire((offers ?? []).map(({ runnerRequestId }) => runnerRequestId));
  }

  private async onQueue(callTo: (queue: string) => ServiceCall): Promise<string> {
    const send = (): Promise<string> =>
      this.service.call({ ...callTo(this.grant.messageQueueUrl), token: this.grant.messageQueueAccessToken });
    const answer = await send().catch(unless(({ status }) => status === 401));
    if (answer !== undefined) return answer;
    await this.refresh();
    return send();
  }
}
