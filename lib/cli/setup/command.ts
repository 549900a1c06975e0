import { homedir, tmpdir } from "node:os";
import open from "open";
import { NodeTransport } from "../../clients/http/transport.ts";
import { isLoopback } from "../../core/model/scope.ts";
import { messageOf } from "../../runtime/transient-error.ts";
import { UserError } from "../../runtime/user-error.ts";
import type { Place } from "../backend/backend.ts";
import { type BackendOptions, connect } from "../backend/connect.ts";
import { paint, progress, show } from "../io/output.ts";
import { printable } from "../io/terminal.ts";
import type { SetupRequest, SetupResult, WebhookState } from "./context.ts";
import { type CredentialFlags, credentialIn } from "./credential-flags.ts";
import { networkFor } from "./network.ts";
import { setUp } from "./setup.ts";

type SetupOptions = BackendOptions &
  CredentialFlags &
  Omit<SetupRequest, "credential"> & { browser: boolean };

export async function run(options: SetupOptions): Promise<number> {
  if (options.webhookUrl !== undefined) checkWebhookUrl(options.webhookUrl);
  const credential = (await credentialIn(options))?.();
  const backend = await connect(options);
  const { place } = backend;
  if (place.kind === "dev" && place.simulated) {
    throw new UserError(
      "This rollcall dev has a simulated GitHub, with an App of its own. Start it with --kubeconfig to use yours.",
    );
  }
  const transport = new NodeTransport(Date, await networkFor(backend, process.env));
  const result = await setUp(
    backend,
    { ...options, credential },
    {
      transport,
      // Not the working directory, where a key could be committed.
      rescueDirectories: [homedir(), tmpdir()],
      progress,
      invite(purpose, url) {
        progress(`${purpose}, open ${url}`);
        if (options.browser && process.stderr.isTTY)
          open(url).catch((error: unknown) => progress(`No browser could be started: ${messageOf(error)}`));
      },
    },
  ).finally(() => transport.close());
  show(result, options, () => renderSetup(result, place, options));
  return result.problems.length > 0 ? 1 : 0;
}

function checkWebhookUrl(text: string): void {
  const url = URL.parse(text);
  const isSafe = url?.protocol === "https:" || (url?.protocol === "http:" && isLoopback(text));
  if (!isSafe || url.username || url.password)
    throw new UserError("--webhook-url must be an https:// URL with no user name or password.");
}

export function renderSetup(
  { credential, origin, scopes, webhook, problems, remaining }: SetupResult,
  place: Place,
  { state }: Pick<BackendOptions, "state">,
): string[] {
  const what = credential.kind === "app" ? `the App ${credential.name} (id ${credential.id})` : "the token";
  const done = {
    created: `Created ${what}, and stored its key.`,
    given: `Stored ${what}.`,
    kept: `The deployment already has ${what}. To change it, add --replace.`,
  }[origin];
  const secret =
    place.kind === "stack"
      ? `what this prints: aws secretsmanager get-secret-value --region ${place.region} --secret-id ${place.webhookSecret} --query SecretString --output text`
      : `the text in ${state}/webhook-secret`;
  const next = remaining.map((url) => {
    const token = url.includes("/enterprises/") ? " --token-file FILE" : "";
    return `Another scope needs a credential: rollcall setup --scope ${url}${token}`;
  });
  const facts = [
    done,
    ...(scopes.length > 0 ? [`It serves ${scopes.join(", ")}.`] : []),
    ...webhookLines(webhook, secret),
  ];
  return [
    ...facts.map(printable),
    ...[...problems, ...next].map((line) => paint("yellow", printable(line))),
    ...(problems.length + next.length === 0 ? ["To check every link, run rollcall doctor."] : []),
  ];
}

function webhookLines(webhook: WebhookState, secret: string): string[] {
  if (webhook.kind === "unneeded") return ["Scale sets need no webhook."];
  if (webhook.kind === "connected") return [`Its webhook goes to ${webhook.url}`];
  if (webhook.kind !== "by-hand") return [];
  return [
    `A token brings no webhook. Add one under Settings, Webhooks, in ${webhook.scopes.join(" and in ")}:`,
    `  Payload URL   ${webhook.url}`,
    "  Content type  application/json",
    `  Secret        ${secret}`,
    "  Events        Workflow jobs",
  ];
}
