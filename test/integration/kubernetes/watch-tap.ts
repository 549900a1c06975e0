import type { HttpRequest, HttpStream, Transport } from "../../../lib/runtime/runtime.ts";

export interface TappedWatch {
  resource: string;
  events: { type: string; object: { code?: number; metadata?: { name?: string } } }[];
  open: boolean;
  cut(): void;
}

/** The network between Rollcall and the API server. It notes what each watch is told, and can cut them off. */
export class WatchTap implements Transport {
  readonly watches: TappedWatch[] = [];
  private reachable = true;

  constructor(private readonly transport: Transport) {}

  /** The resources that are being watched now, in order of name. */
  get watching(): string[] {
    return this.watches.flatMap(({ open, resource }) => (open ? resource : [])).sort();
  }

  send(request: HttpRequest) {
    return this.transport.send(request);
  }

  async open(request: HttpRequest): Promise<HttpStream> {
    if (!this.reachable) throw new Error("The network is down");
    const stream = await this.transport.open(request);
    if (stream.status !== 200) return stream;
    let wasCut = false;
    const watch: TappedWatch = {
      resource: new URL(request.url).pathname.split("/").at(-1),
      events: [],
      open: true,
      cut() {
        wasCut = true;
        stream.close();
      },
    };
    this.watches.push(watch);
    async function* lines() {
      try {
        for await (const line of stream.lines) {
          watch.events.push(JSON.parse(line));
          yield line;
        }
        if (wasCut) throw new Error("The connection was cut");
      } finally {
        watch.open = false;
      }
    }
    return { ...stream, lines: lines() };
  }

  /** Breaks every watch, and lets none open until `during` is over. */
  async whileCutOff(during: () => Promise<unknown>): Promise<void> {
    this.reachable = false;
    for (const watch of this.watches) watch.cut();
    try {
      await during();
    } finally {
      this.reachable = true;
    }
  }
}
