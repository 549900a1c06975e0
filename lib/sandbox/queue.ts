import type { SQSBatchResponse, SQSEvent, SQSRecord } from "aws-lambda";
import { type Millis, SECOND } from "../core/time.ts";
import type { Outcome } from "./lambda.ts";
import type { Timeline } from "./timeline.ts";

const BATCH_SIZE = 10;
const MAX_DELAY_SECONDS = 900;
const MAX_RECEIVES = 5;
const VISIBILITY_TIMEOUT: Millis = 720 * SECOND;
/** How long the event source mapping takes to notice a message. Those that come meanwhile share its batch. */
const POLL_DELAY: Millis = 20;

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

  constructor(
    private readonly timeline: Timeline,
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
    while (this.#visible.length > 0) void this.#deliver(this.#visible.splice(0, BATCH_SIZE));
  }

  async #deliver(batch: Message[]): Promise<void> {
    const visibleAgain = this.timeline.now() + VISIBILITY_TIMEOUT;
    for (const message of batch) message.receives++;
    const outcome = await this.consume({ Records: batch.map(toRecord) });
    for (const message of batch) {
      const failed =
        outcome.kind !== "returned" ||
        outcome.value.batchItemFailures.some(({ itemIdentifier }) => itemIdentifier === message.id);
      if (failed) this.#showAfter(visibleAgain - this.timeline.now(), message);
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
