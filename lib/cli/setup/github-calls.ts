import * as z from "zod/mini";
import { type AppKey, appJwt } from "../../clients/github/app-key.ts";
import { createSend, type Parameters, type Reply, type Send } from "../../clients/github/http.ts";
import { pathParameters, SCOPE_ROUTES } from "../../clients/github/scope-routes.ts";
import type { Scope } from "../../core/model/scope.ts";
import { withoutSecrets } from "../../core/util/text.ts";
import { SECOND } from "../../core/util/time.ts";
import type { Clock, Transport } from "../../runtime/runtime.ts";
import { messageOf } from "../../runtime/transient-error.ts";
import { UserError } from "../../runtime/user-error.ts";

const ATTEMPTS = 4;
const RETRY_PACE = 2 * SECOND;

const webUrl = z.url({ protocol: /^https?$/ });
const appSchema = z.object({ id: z.number(), name: z.string(), html_url: webUrl });
const createdSchema = z.extend(appSchema, { pem: z.string(), webhook_secret: z.nullish(z.string()) });
const hookSchema = z.object({ url: z.nullish(z.string()) });
const installationSchema = z.object({
  permissions: z.record(z.string(), z.string()),
  events: z.array(z.string()),
  suspended_at: z.nullish(z.string()),
});

export type App = z.infer<typeof appSchema>;
export type CreatedApp = z.infer<typeof createdSchema>;
export type Installation = z.infer<typeof installationSchema>;

/** GitHub gave no answer, or said to come back. */
export class GitHubUnavailable extends UserError {
  override name = "GitHubUnavailable";
}

/** The calls that the command itself makes to one GitHub host. */
export class GitHubCalls {
  private readonly send: Send;

  constructor(
    private readonly origin: string,
    transport: Transport,
    private readonly clock: Clock,
  ) {
    this.send = createSend(origin, transport);
  }

  /** Any answer will do. */
  async reach(): Promise<void> {
    await this.call("GET /app", {}, undefined);
  }

  async convert(code: string): Promise<CreatedApp> {
    const reply = await this.call("POST /app-manifests/{code}/conversions", { code }, undefined);
    return this.read(reply, createdSchema, "to hand over the new App's key");
  }

  async app(key: AppKey): Promise<App> {
    const reply = await this.call("GET /app", {}, key);
    const advice = "Check that the id and the key are of the same App, on this host.";
    return this.read(reply, appSchema, `the key of App ${key.appId}`, advice);
  }

  /** Undefined when its webhook is turned off or has no URL. */
  async hookUrl(key: AppKey): Promise<string | undefined> {
    const reply = await this.call("GET /app/hook/config", {}, key);
    if (reply.status === 404) return undefined;
    return this.read(reply, hookSchema, "to show the App's webhook").url || undefined;
  }

  /** False when its webhook is turned off, which no call can change. */
  async pointHook(key: AppKey, url: string, secret: string): Promise<boolean> {
    // Octokit takes a parameter named `url` for the request's own, so the body goes whole.
    const data = { url, secret, content_type: "json" };
    const reply = await this.call("PATCH /app/hook/config", { data }, key);
    if (reply.status === 404) return false;
    const message = withoutSecrets(reply.message, [secret]);
    this.read({ ...reply, message }, hookSchema, "to change the App's webhook");
    return true;
  }

  async installation(key: AppKey, scope: Scope): Promise<Installation | undefined> {
    const route = SCOPE_ROUTES[scope.kind].installation;
    const reply = route && (await this.call(route, pathParameters(scope), key));
    if (!reply || reply.status === 404) return undefined;
    return this.read(reply, installationSchema, `to look for the App in ${scope.name}`);
  }

  /** Why the token cannot list the scope's runners, if it cannot. */
  async objectionTo(token: string, scope: Scope): Promise<string | undefined> {
    const parameters = { ...pathParameters(scope), per_page: 1 };
    const { status, message } = await this.call(SCOPE_ROUTES[scope.kind].listRunners, parameters, token);
    return status === 200 ? undefined : `${status} ${message}`;
  }

  private async call(route: string, parameters: Parameters, as: AppKey | string | undefined): Promise<Reply> {
    let cause = "";
    for (let attempt = 1; attempt <= ATTEMPTS; attempt++) {
      if (attempt > 1) await this.clock.sleep(RETRY_PACE);
      const bearer = typeof as === "object" ? appJwt(as, this.clock.now()) : as;
      const reply = await this.send(route, parameters, bearer).catch(messageOf);
      // A manifest's code is in the URL, and is as good as the key.
      if (typeof reply === "string") cause = reply.replace(/(?<=app-manifests\/)[^/]+/, "CODE");
      else if (reply.status >= 500) cause = `status ${reply.status}`;
      else if (!reply.headers["retry-after"]) return reply;
      else
        throw new GitHubUnavailable(`${this.origin} limits the rate of calls. Try again in a few minutes.`);
    }
    throw new GitHubUnavailable(
      `${this.origin} did not answer (${cause}). Check your network, HTTPS_PROXY and NO_PROXY, and try again.`,
    );
  }

  private read<T>(reply: Reply, schema: z.ZodMiniType<T>, refused: string, advice = ""): T {
    if (reply.status >= 300)
      throw new UserError(
        `${this.origin} refused ${refused}: ${reply.status} ${reply.message}. ${advice}`.trim(),
      );
    const { data } = schema.safeParse(reply.data);
    if (!data)
      throw new UserError(`The answer of ${this.origin} is not GitHub's. Check github.url and your proxy.`);
    return data;
  }
}
