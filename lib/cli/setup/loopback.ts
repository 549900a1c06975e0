import { randomBytes, timingSafeEqual } from "node:crypto";
import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { finished } from "node:stream/promises";
import { html } from "../../core/util/markup.ts";
import { span } from "../../core/util/span.ts";
import type { Millis } from "../../core/util/time.ts";
import { messageOf } from "../../runtime/transient-error.ts";
import { UserError } from "../../runtime/user-error.ts";
import { type Proposal, page, proposalPage } from "./pages.ts";

const HOST = "127.0.0.1";
const RETURN_PATH = "/created";
const HEADERS = {
  "content-type": "text/html; charset=utf-8",
  "content-security-policy": "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'",
  "referrer-policy": "strict-origin",
  "cache-control": "no-store",
};

export interface Visit {
  /** Any free one when absent. */
  port?: number;
  wait: Millis;
  /** Has the user open the page. */
  invite(url: string): void;
}

/** The browser, back from GitHub and waiting to be told where to go. */
interface Return {
  code: string;
  response: ServerResponse;
}

function tell(response: ServerResponse, status: number, title: string, text: string): void {
  response.writeHead(status, HEADERS).end(page(title, html`<p>${text}</p>`));
}

/** Serves the proposal until GitHub sends the browser back with a code, which `redeem` gets once. */
export async function throughBrowser<T extends { next: string }>(
  proposal: Proposal,
  { port, wait, invite }: Visit,
  redeem: (code: string) => Promise<T>,
): Promise<T> {
  const server = createServer();
  await once(server.listen(port, HOST), "listening").catch((error: unknown) => {
    throw new UserError(`Cannot listen (${messageOf(error)}). Choose another --port.`);
  });
  const site = new Site(`${HOST}:${(server.address() as AddressInfo).port}`, proposal);
  let timer: NodeJS.Timeout | undefined;
  try {
    const { code, response } = await new Promise<Return>((resolve, reject) => {
      server.on("request", (request, response) => site.answer(request, response, resolve));
      const late = `No App was created within ${span(wait)}. Run rollcall setup again.`;
      timer = setTimeout(() => reject(new UserError(late)), wait);
      invite(site.startUrl);
    });
    // Whether the browser is still there to be answered makes no difference.
    const answered = Promise.allSettled([finished(response)]);
    try {
      const result = await redeem(code);
      response.writeHead(303, { ...HEADERS, location: result.next }).end();
      return result;
    } catch (error) {
      tell(response, 500, "Setup did not finish", messageOf(error));
      throw error;
    } finally {
      await answered;
    }
  } finally {
    clearTimeout(timer);
    server.close().closeAllConnections();
  }
}

class Site {
  private readonly state = randomBytes(24).toString("hex");
  private spent = false;

  constructor(
    private readonly host: string,
    private readonly proposal: Proposal,
  ) {}

  get startUrl(): string {
    return `http://${this.host}/?state=${this.state}`;
  }

  answer(request: IncomingMessage, response: ServerResponse, onReturn: (back: Return) => void): void {
    const url = URL.parse(`http://${this.host}${request.url}`);
    const code = url?.pathname === RETURN_PATH ? url.searchParams.get("code") : undefined;
    // Another site's name can be made to resolve to loopback, and would then come as the host.
    if (request.headers.host !== this.host || request.method !== "GET" || !this.hasState(url))
      tell(response, 403, "Not this address", "Open the whole address that rollcall setup printed.");
    else if (this.spent) tell(response, 410, "Already used", "Go back to your terminal.");
    else if (code) {
      this.spent = true;
      onReturn({ code, response });
    } else {
      const body = proposalPage(this.proposal, `http://${this.host}${RETURN_PATH}`, this.state);
      response.writeHead(200, HEADERS).end(body);
    }
  }

  private hasState(url: URL | null): boolean {
    const [given, expected] = [Buffer.from(url?.searchParams.get("state") ?? ""), Buffer.from(this.state)];
    return given.length === expected.length && timingSafeEqual(given, expected);
  }
}
