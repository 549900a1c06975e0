import type { AppKey } from "../../clients/github/app-key.ts";
import { span } from "../../core/util/span.ts";
import type { Setup, SetupResult, WebhookState } from "./context.ts";
import type { App } from "./github-calls.ts";
import { awaitInstallation, installUrlOf, shortfalls } from "./installation.ts";
import { ownersScopes, poolsIn, remainingAfter, webhookUrlFor } from "./plan.ts";
import { webhookSecretOf } from "./store.ts";

/** Connects a stored App's webhook, and sees it installed. */
export async function finishApp(
  setup: Setup,
  key: AppKey,
  app: App,
  origin: SetupResult["origin"],
): Promise<SetupResult> {
  const { backend, request, io, plan, github } = setup;
  const own = ownersScopes(plan);
  const found = new Map(
    await Promise.all(
      plan.scopes.map(async (scope) => [scope, await github.installation(key, scope)] as const),
    ),
  );
  const served = plan.scopes.filter((scope) => own.includes(scope) || found.get(scope));
  const url = webhookUrlFor(poolsIn(plan, served), backend.place, request.webhookUrl);
  const webhook: WebhookState = url ? await connectWebhook(setup, key, url) : { kind: "unneeded" };

  if (own.some((scope) => !found.get(scope))) {
    // The browser that created it is on that page already.
    if (origin === "created") io.progress(`Install it at ${installUrlOf(app)}`);
    else io.invite("To install the App", installUrlOf(app));
  }
  const deadline = backend.clock.now() + request.wait;
  const problems: string[] = [];
  const scopes: string[] = [];
  for (const scope of served) {
    const installation = found.get(scope) ?? (await awaitInstallation(setup, key, scope, deadline));
    const late = `The App was not installed in ${scope.name} within ${span(request.wait)}. Install it at ${installUrlOf(app)}. Its key is stored, and rollcall setup goes on from here.`;
    problems.push(...(installation ? shortfalls(setup, scope, installation) : [late]));
    if (installation) scopes.push(scope.url);
  }
  return {
    credential: { kind: "app", id: app.id, name: app.name, url: app.html_url },
    origin,
    scopes,
    webhook,
    problems: [...problems, ...webhookProblems(webhook)],
    remaining: remainingAfter(plan, served),
  };
}

/** GitHub never shows a webhook's secret, so ours is set even when the URL is right. */
async function connectWebhook(
  { github, request, backend }: Setup,
  key: AppKey,
  url: string,
): Promise<WebhookState> {
  const present = await github.hookUrl(key);
  // The rest of someone else's URL may be a secret.
  if (present !== undefined && present !== url && !request.takeWebhook)
    return { kind: "elsewhere", url, host: URL.parse(present)?.host ?? "another address" };
  const pointed = await github.pointHook(key, url, await webhookSecretOf(backend));
  return { kind: pointed ? "connected" : "turned-off", url };
}

function webhookProblems(webhook: WebhookState): string[] {
  if (webhook.kind === "elsewhere")
    return [
      `The App's webhook goes to ${webhook.host}, and was left alone since something else may need it. Until it comes here, jobs are found only by a search every few minutes. Add --take-webhook to point it here.`,
    ];
  if (webhook.kind === "turned-off")
    return [
      `The App's webhook is turned off. In its settings, tick Active and give the URL ${webhook.url}, then run rollcall setup again.`,
    ];
  return [];
}
