import type { HttpResponse } from "../../../lib/runtime/runtime.ts";
import type { Call, Mishap } from "../../../lib/sandbox/calls.ts";
import type { Dice } from "../dice.ts";
import type { Trial } from "../trial.ts";

type Listed = "pods" | "nodes" | "runners";

/** Each listing's answers that are kept. The audit asks for one a minute. */
const REMEMBERED = 4;

/** Serves earlier answers again, and answers with entries missing. */
export class Listings {
  private readonly answers = new Map<string, HttpResponse[]>();

  constructor(
    private readonly trial: Trial,
    private readonly dice: Dice,
  ) {
    trial.on("effect", (call, _invocation, answer) => {
      const response = answer as HttpResponse;
      if (!listedBy(call) || response.status !== 200) return;
      this.answers.set(call.target, [...(this.answers.get(call.target) ?? []), response].slice(-REMEMBERED));
    });
  }

  distort(how: "stale" | "partial", call: Call): Mishap | undefined {
    const listed = listedBy(call);
    if (!listed) return undefined;
    const answer = (actual: unknown): HttpResponse => {
      // A cluster that is gone gives no answer to distort.
      const response = (actual ?? { status: 503, headers: {}, body: "" }) as HttpResponse;
      if (response.status !== 200) return response;
      const body =
        how === "stale"
          ? this.dice.pick(this.answers.get(call.target) ?? []).body
          : this.thinned(response, listed);
      if (body === response.body) return response;
      this.trial.fire(`${how} ${listed}`, call.target);
      const { etag: _etag, ...headers } = response.headers;
      return { ...response, headers, body };
    };
    return { when: "after", kind: "answer", answer };
  }

  private thinned({ body }: HttpResponse, listed: Listed): string {
    const page = JSON.parse(body);
    const field = listed === "runners" ? "runners" : "items";
    return JSON.stringify({ ...page, [field]: this.dice.some(page[field], this.dice.pick([0, 0.5, 0.9])) });
  }
}

/** A look-up by name is no listing: it is what proves absence. */
function listedBy({ operation, target }: Call): Listed | undefined {
  if (operation !== "GET" || /[?&](name|watch)=/.test(target)) return undefined;
  return /\/(pods|nodes|runners)(\?|$)/.exec(target)?.[1] as Listed | undefined;
}
