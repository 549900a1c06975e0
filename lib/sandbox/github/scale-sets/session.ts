import type { HttpResponse } from "../../../runtime/runtime.ts";
import type { HeldResponse } from "../../held.ts";
import { empty, reply } from "../http.ts";
import type { World } from "../world.ts";
import type { MessageQueue } from "./queue.ts";
import { ok } from "./wire.ts";

const EMPTY_POLL_EVERY = 5;

/** One listener's hold on a set's queue. It lasts while that listener keeps calling. */
export class Session {
  /** The tokens of the last call that opened or refreshed it. */
  tokens?: { admin: string; queue: string };
  /** Unknown until its first poll. */
  capacity?: number;
  private polls = 0;
  private answerPoll?: (response: HttpResponse) => void;
  private cancelAbandonment?: () => void;

  constructor(
    private readonly world: World,
    private readonly queue: MessageQueue,
    readonly id: string,
    readonly owner: string,
    private readonly onAbandoned: () => void,
  ) {
    this.touch();
  }

  touch(): void {
    this.cancelAbandonment?.();
    if (this.answerPoll) return;
    this.cancelAbandonment = this.world.timeline.after(
      this.world.quirks.abandonedSessionLife,
      this.onAbandoned,
    );
  }

  /** As if a listener outside the sandbox polled without a gap, and acknowledged everything. */
  occupy(capacity: number): void {
    this.capacity = capacity;
    this.cancelAbandonment?.();
    this.queue.onMessage = () => this.queue.clear();
  }

  poll(lastMessageId: number): HttpResponse | HeldResponse {
    this.interrupt(empty(202));
    this.touch();
    if (this.world.quirks.emptyPolls && ++this.polls % EMPTY_POLL_EVERY === 0) return reply(200, "");
    const message = this.queue.deliver(lastMessageId);
    if (!message) return { ...empty(202), hold: (answer) => this.hold(lastMessageId, answer) };
    this.queue.pollEnded();
    return ok(message);
  }

  /** Ends the poll that is being held, if one is. */
  interrupt(response: HttpResponse): void {
    this.answerPoll?.(response);
  }

  close(lastAnswer: HttpResponse): void {
    this.interrupt(lastAnswer);
    this.cancelAbandonment?.();
    this.queue.onMessage = undefined;
  }

  private hold(lastMessageId: number, answer: (response: HttpResponse) => void): () => void {
    this.interrupt(empty(202));
    const hangUp = (): void => {
      if (this.answerPoll !== finish) return;
      cancelTimeout();
      this.answerPoll = undefined;
      this.queue.onMessage = undefined;
      this.queue.pollEnded();
      this.touch();
    };
    const finish = (response: HttpResponse): void => {
      hangUp();
      answer(response);
    };
    const cancelTimeout = this.world.timeline.after(this.world.quirks.pollLength, () => finish(empty(202)));
    this.answerPoll = finish;
    this.queue.onMessage = () => {
      const message = this.queue.deliver(lastMessageId);
      if (message) finish(ok(message));
    };
    this.touch();
    return hangUp;
  }
}
