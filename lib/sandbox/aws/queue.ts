import type { SQSBatchResponse, SQSEvent, SQSRecord } from "aws-lambda";
import { RECONCILER_CONCURRENCY } from "../../clients/aws/concurrency.ts";
import { type Millis, SECOND } from "../../core/util/time.ts";
import type { Loop } from "../scheduler.ts";
import type { Outcome } from "./lambda.ts";

const BATCH_SIZE = 10;
const MAX_DELAY_SECONDS = 900;
const MAX_RECEIVES = 5;
const VISIBILITY_TIMEOUT: Millis = 720 * SECOND;
/** How long the event source mapping takes to notice a message. Those that come meanwhile share its batch. */
const POLL_DELAY: Millis = 20;
/** How long the mapping waits before it offers a throttled function the same batch. */
const THROTTLED_DELAY: Millis = SECOND;

interface Message {
  id: string;
  body: string;
  sentAt: Millis;
  receives: number;
}

/** Plays a standard SQS queue, its dead-letter queue and the mapping that feeds a function from it. */
export class SandboxQueue {
  /** The bodies of the messages that failed on every delivery. */
  readonly deadLetters: string[] = [];
  /** Asked about each message: the extra delay of each copy that arrives. None loses it. */
  copies: () => Millis[] = () => [0];
  readonly #visible: Message[] = [];
  #sent = 0;
  #batchesInFlight = 0;

  constructor(
    private readonly timeline: Loop,
    private readonly consume: (event: SQSEvent) => Promise<Outcome<SQSBatchResponse>>,
  ) {}

  send(body: string, delaySeconds = 0): void {
    if (!Number.isInteger(delaySeconds) || delaySeconds < 0 || delaySeconds > MAX_DELAY_SECONDS) {
      throw new RangeError(
        `DelaySeconds must be a whole number from 0 to ${MAX_DELAY_SECONDS}, not ${delaySeconds}`,
      );
    }
    const message = { id: `message-${++this.#sent}`, body, sentAt: this.timeline.now(), receives: 0 };
    for (const extra of this.copies()) this.#showAfter(delaySeconds * SECOND + extra, { ...message });
  }

  #showAfter(delay: Millis, message: Message): void {
    this.timeline.after(delay, () => {
      if (message.receives >= MAX_RECEIVES) this.deadLetters.push(message.body);
      else if (this.#visible.push(message) === 1) this.timeline.after(POLL_DELAY, () => this.#poll());
    });
  }

  #poll(): void {
    while (this.#visible.length > 0 && this.#batchesInFlight < RECONCILER_CONCURRENCY)
      void this.#deliver(this.#visible.splice(0, BATCH_SIZE));
  }

  async #deliver(batch: Message[]): Promise<void> {
    const visibleAgain = this.timeline.now() + VISIBILITY_TIMEOUT;
    for (const message of batch) message.receives++;
    this.#batchesInFlight++;
    const outcome = await this.#invoke({ Records: batch.map(toRecord) }, visibleAgain);
    this.#batchesInFlight--;
    if (this.#visible.length > 0) this.timeline.after(POLL_DELAY, () => this.#poll());
    for (const message of batch) {
      const failed =
        outcome.kind !== "returned" ||
        outcome.value.batchItemFailures.some(({ itemIdentifier }) => itemIdentifier === message.id);
      if (failed) this.#showAfter(visibleAgain - this.timeline.now(), message);
    }
  }

  async #invoke(event: SQSEvent, until: Millis): Promise<Outcome<SQSBatchResponse>> {
    for (;;) {
      const outcome = await this.consume(event);
      if (outcome.kind !== "throttled" || this.timeline.now() >= until) return outcome;
      await new Promise<void>((resolve) => this.timeline.resume(THROTTLED_DELAY, resolve));
    }
  }
}

function toRecord({ id, body, sentAt, receives }: Message): SQSRecord {
  return {
    messageId: id,
    receiptHandle: `${id}-${receives}`,
    body,
    attributes: {
      ApproximateReceiveCount: String(receives),
      SentTimestamp: String(sentAt),
      SenderId: "sandbox",
      ApproximateFirstReceiveTimestamp: String(sentAt),
    },
    messageAttributes: {},
    md5OfBody: "",
    eventSource: "aws:sqs",
    eventSourceARN: "arn:aws:sqs:us-east-1:000000000000:wakes",
    awsRegion: "us-east-1",
  };
}
