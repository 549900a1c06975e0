import type { HttpRequest, HttpResponse, HttpStream, Transport } from "../runtime/runtime.ts";

export interface Sink {
  line(text: string): void;
  /** With an error if the connection broke. */
  end(error?: unknown): void;
}

/** The server's end of a body that goes on. It pushes, so that the loop alone decides when a line is read. */
export interface Feed {
  follow(sink: Sink): void;
  close(): void;
}

/** Without a feed, the body is all there is. */
export interface StreamedResponse extends HttpResponse {
  feed?: Feed;
}

export function feedOf({ feed, body }: StreamedResponse): Feed {
  const follow = (sink: Sink): void => {
    for (const line of body.split("\n")) if (line) sink.line(line);
    sink.end();
  };
  return feed ?? { follow, close() {} };
}

/** Both ways of asking a real server, to be spread into a route. */
export function overNetwork(
  transport: Transport,
  request: HttpRequest,
): { send(): Promise<HttpResponse>; open(): Promise<StreamedResponse> } {
  return {
    send: () => transport.send(request),
    async open() {
      const stream = await transport.open(request);
      const feed: Feed = { follow: (sink) => void pump(stream, sink), close: () => stream.close() };
      return { status: stream.status, headers: {}, body: "", feed };
    },
  };
}

async function pump({ lines }: HttpStream, sink: Sink): Promise<void> {
  try {
    for await (const line of lines) sink.line(line);
    sink.end();
  } catch (error) {
    sink.end(error);
  }
}

/** The caller's end. Lines sent close together arrive together, which costs the loop one step. */
export class Inbox implements Sink {
  #travelling: string[] = [];
  #arrived: string[] = [];
  #state: { kind: "open" } | { kind: "ending" | "ended"; error: unknown } = { kind: "open" };
  #onTheWay = false;
  #wake = (): void => {};

  constructor(
    /** Runs the step once what has been sent has had time to arrive. */
    private readonly carry: (arrive: () => void) => void,
    private readonly disconnect: () => void,
  ) {}

  line(text: string): void {
    if (this.#state.kind !== "open") return;
    this.#travelling.push(text);
    this.#send();
  }

  end(error?: unknown): void {
    if (this.#state.kind !== "open") return;
    this.#state = { kind: "ending", error };
    this.disconnect();
    this.#send();
  }

  close(): void {
    this.#state = { kind: "ended", error: undefined };
    this.#travelling = [];
    this.#arrived.length = 0;
    this.disconnect();
    this.#wake();
  }

  async *lines(): AsyncGenerator<string> {
    try {
      while (this.#arrived.length > 0 || this.#state.kind !== "ended") {
        const line = this.#arrived.shift();
        if (line !== undefined) yield line;
        else await this.#arrival();
      }
      if (this.#state.error) throw this.#state.error;
    } finally {
      this.close();
    }
  }

  #arrival(): Promise<void> {
    return new Promise((wake) => {
      this.#wake = wake;
    });
  }

  #send(): void {
    if (this.#onTheWay) return;
    this.#onTheWay = true;
    this.carry(() => {
      this.#onTheWay = false;
      for (const line of this.#travelling.splice(0)) this.#arrived.push(line);
      if (this.#state.kind === "ending") this.#state = { ...this.#state, kind: "ended" };
      this.#wake();
    });
  }
}
