import { SendMessageCommand, SQSClient, type SQSClientConfig } from "@aws-sdk/client-sqs";
import type { Queue, Wake } from "../../runtime/runtime.ts";
import { CLIENT_TIMEOUTS, withinDeadline } from "./timeouts.ts";

const LONGEST_DELAY_SECONDS = 900;

export class SqsQueue implements Queue {
  private readonly client: SQSClient;

  constructor(
    private readonly queueUrl: string,
    config: SQSClientConfig = {},
  ) {
    // Left to itself, the client prefers the host in the queue's URL to AWS_ENDPOINT_URL.
    this.client = new SQSClient({ ...CLIENT_TIMEOUTS, useQueueUrlAsEndpoint: false, ...config });
  }

  /** A delay longer than SQS allows is cut short: an early wake is harmless. */
  async send(wake: Wake, delaySeconds = 0): Promise<void> {
    const command = new SendMessageCommand({
      QueueUrl: this.queueUrl,
      MessageBody: JSON.stringify(wake),
      DelaySeconds: Math.min(LONGEST_DELAY_SECONDS, Math.max(0, Math.ceil(delaySeconds))),
    });
    await withinDeadline("SQS SendMessage", (options) => this.client.send(command, options));
  }
}
