import * as z from "zod/mini";
import { parseJson } from "../../core/util/json.ts";
import { CONTROL_PATH } from "../../runtime/backplane.ts";
import type { HttpResponse } from "../../runtime/runtime.ts";
import { UserError } from "../../runtime/user-error.ts";
import type { Handle } from "../serve.ts";
import type { Backend } from "./backend.ts";
import type { ControlPort } from "./control.ts";

export const WEBHOOK_PATH = "/webhook";
export const SANDBOX_PATH = "/sandbox";
const MOST_URLS = 20;

function text(status: number, body: string): HttpResponse {
  return { status, headers: { "content-type": "text/plain; charset=utf-8" }, body: `${body.trimEnd()}\n` };
}

export function devRoutes({ host, apply }: Backend, control: ControlPort): Handle {
  return async (request) => {
    const { method, url, headers, body = "" } = request;
    const path = method === "POST" ? URL.parse(url)?.pathname : undefined;
    if (path === CONTROL_PATH) return control.handle(request);
    if (path === WEBHOOK_PATH) {
      const answer = await host.postWebhook({ headers, body });
      return text(answer.status, answer.body);
    }
    if (path !== SANDBOX_PATH || !apply) return text(404, `Post GitHub's webhooks to ${WEBHOOK_PATH}.`);

    // A browser sends this header, and a page that the user has open must not drive the sandbox.
    if (headers.origin) return text(403, "The sandbox takes no requests from web pages.");
    const action = parseJson(body, z.record(z.string(), z.unknown()));
    if (!action) return text(400, "The body must be one action of a scenario, as JSON.");
    try {
      const urls = apply(action);
      const more = urls.length > MOST_URLS ? [`and ${urls.length - MOST_URLS} more`] : [];
      const listed =
        urls.length > 0 ? ["Ask about a job with: rollcall why --dev URL", ...urls.slice(0, MOST_URLS)] : [];
      return text(202, ["Done.", ...listed, ...more].join("\n"));
    } catch (error) {
      if (error instanceof UserError) return text(400, error.message);
      throw error;
    }
  };
}
