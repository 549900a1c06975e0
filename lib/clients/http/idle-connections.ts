import type { Agent, ClientRequest } from "node:http";
import type { Socket } from "node:net";
import { type Millis, SECOND } from "../../core/util/time.ts";
import type { Clock } from "../../runtime/runtime.ts";

const LONGEST_IDLE: Millis = 20 * SECOND;

/**
 * The connections that agents keep for reuse. Lambda, NAT gateways and servers drop idle ones, and a frozen function
 * may never hear of it. Nor do its timers run, so their age is read from the clock when one is about to be used.
 */
export class IdleConnections {
  private readonly agents: Agent[] = [];
  private readonly since = new WeakMap<Socket, Millis>();

  constructor(private readonly clock: Pick<Clock, "now">) {}

  watch(agent: Agent): void {
    agent.on("free", (socket: Socket) => this.since.set(socket, this.clock.now()));
    this.agents.push(agent);
  }

  dropStale(): void {
    this.dropIdleSince(this.clock.now() - LONGEST_IDLE);
  }

  /** If a reused connection gives no answer, those that lay idle beside it are as dead, and a retry must not get one. */
  dropOthersIfUnanswered(request: ClientRequest): void {
    const sentAt = this.clock.now();
    const drop = (): void => {
      if (request.reusedSocket) this.dropIdleSince(sentAt);
    };
    request.once("error", drop).once("response", () => request.off("error", drop));
  }

  destroyAgents(): void {
    for (const agent of this.agents) agent.destroy();
  }

  private dropIdleSince(time: Millis): void {
    for (const socket of this.agents.flatMap((agent) => Object.values(agent.freeSockets).flat())) {
      if (socket && (!socket.readable || !socket.writable || (this.since.get(socket) ?? Infinity) <= time))
        socket.destroy().emit("agentRemove");
    }
  }
}
