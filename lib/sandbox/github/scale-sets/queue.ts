import type { World } from "../world.ts";

export interface Statistics {
  totalAvailableJobs: number;
  totalAcquiredJobs: number;
  totalAssignedJobs: number;
  totalRunningJobs: number;
  totalRegisteredRunners: number;
  totalBusyRunners: number;
  totalIdleRunners: number;
}

interface Message {
  id: number;
  readonly items: object[];
  statistics: Statistics;
  /** Once it has been, it takes no more items. */
  delivered: boolean;
}

const MOST_ITEMS = 50;

/** A set's messages, each kept until it is acknowledged. */
export class MessageQueue {
  /** Called when there is a new message. */
  onMessage?: () => void;
  private messages: Message[] = [];
  private fresh: object[] = [];
  private late: object[] = [];
  private lastId = 0;

  constructor(
    private readonly world: World,
    private readonly statistics: () => Statistics,
  ) {}

  /** What happens in one instant travels together, with the statistics of that instant's end. */
  push(item: object): void {
    if (this.fresh.push(item) === 1) this.world.timeline.after(0, () => this.pack());
  }

  pushLate(item: object): void {
    this.late.push(item);
  }

  pollEnded(): void {
    for (const item of this.late.splice(0)) this.push(item);
  }

  /** The oldest message that the poll has not seen, as it is sent. */
  deliver(lastMessageId: number): object | undefined {
    const { honoursLastMessageId, statisticsAsOf } = this.world.quirks;
    const message = this.messages.find(({ id }) => !honoursLastMessageId || id > lastMessageId);
    if (!message) return undefined;
    message.delivered = true;
    return {
      messageId: message.id,
      messageType: "RunnerScaleSetJobMessages",
      statistics: statisticsAsOf === "creation" ? message.statistics : this.statistics(),
      body: JSON.stringify(message.items),
    };
  }

  acknowledge(messageId: number): void {
    this.messages = this.messages.filter(({ id }) => id !== messageId);
  }

  clear(): void {
    this.messages = [];
    this.fresh = [];
    this.late = [];
  }

  sessionOpened(): void {
    const { unackedReturn, messageIdsRestart } = this.world.quirks;
    if (!unackedReturn) this.clear();
    if (!messageIdsRestart) return;
    this.lastId = 0;
    for (const message of this.messages) message.id = ++this.lastId;
  }

  private pack(): void {
    const statistics = this.statistics();
    for (const item of this.fresh.splice(0)) {
      const last = this.messages.at(-1);
      if (last && !last.delivered && last.items.length < MOST_ITEMS) {
        last.items.push(item);
        last.statistics = statistics;
      } else this.messages.push({ id: ++this.lastId, items: [item], statistics, delivered: false });
    }
    this.onMessage?.();
  }
}
