import { randomBytes } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { needsOf } from "../../clients/github/permissions.ts";
import { ownerOf } from "../../core/model/scope.ts";
import { messageOf } from "../../runtime/transient-error.ts";
import { UserError } from "../../runtime/user-error.ts";
import type { Entry } from "./app-secret.ts";
import type { Setup } from "./context.ts";
import type { CreatedApp } from "./github-calls.ts";
import { installUrlOf } from "./installation.ts";
import { throughBrowser } from "./loopback.ts";
import { ownersScopes, poolsIn, webhookUrlFor } from "./plan.ts";
import { proveWritable, store } from "./store.ts";

const LONGEST_APP_NAME = 34;

/** Has the user create an App on GitHub, stores its secrets, and sends the browser on to install it. */
export async function createApp(setup: Setup): Promise<Entry> {
  const { backend, request, io, plan, github } = setup;
  const { place } = backend;
  const [scope] = plan.scopes;
  const pools = poolsIn(plan, ownersScopes(plan));
  const webhookUrl = webhookUrlFor(pools, place, request.webhookUrl);
  // GitHub shows the key once, so whatever can fail is tried before there is one.
  await proveWritable(backend, webhookUrl !== undefined);
  await github.reach();

  const name = `${place.kind === "stack" ? place.name : "rollcall-dev"}-${ownerOf(scope.name)}`;
  const { entry } = await throughBrowser(
    { name: name.slice(0, LONGEST_APP_NAME), scope, needs: needsOf(pools), webhookUrl },
    { ...request, invite: (url) => io.invite("To create the GitHub App", url) },
    async (code) => {
      const app = await github.convert(code).catch((error: unknown) => {
        throw new UserError(
          `${messageOf(error)}\nIf the App is in your settings on GitHub, generate a key for it there, and run rollcall setup with --app-id and --app-key.`,
        );
      });
      return { entry: await keep(setup, app, webhookUrl !== undefined), next: installUrlOf(app) };
    },
  );
  return entry;
}

async function keep(setup: Setup, app: CreatedApp, hasWebhook: boolean): Promise<Entry> {
  const { backend, io } = setup;
  const entry = { appId: app.id, privateKey: app.pem };
  const { isFirst } = await store(setup, entry).catch((error: unknown) => {
    throw new UserError(
      `The App was created, but its key could not be stored: ${messageOf(error)}\n${rescue(app, io.rescueDirectories)}`,
    );
  });
  io.progress(`Created the App ${app.name}, and stored its key.`);
  // Otherwise other webhooks sign with the stored secret, and this App is given that one.
  if (isFirst && app.webhook_secret && hasWebhook) {
    await backend.backplane.writeSecret("webhook", app.webhook_secret).catch((error: unknown) => {
      throw new UserError(
        `The App's key is stored, but not its webhook secret: ${messageOf(error)}\nRun rollcall setup again to finish.`,
      );
    });
  }
  return entry;
}

/** Saves the key, and says how to go on. */
function rescue({ id, pem }: CreatedApp, directories: readonly string[]): string {
  const failures: string[] = [];
  for (const directory of directories) {
    const path = join(directory, `rollcall-app-${id}-${randomBytes(4).toString("hex")}.pem`);
    try {
      writeFileSync(path, pem, { mode: 0o600, flag: "wx" });
      return `The key is saved in ${path}, which only you can read. Run this command again with --app-id ${id} and that file as --app-key, then delete the file.`;
    } catch (error) {
      failures.push(messageOf(error));
    }
  }
  return `Nor could it be saved (${failures.join("; ")}). Generate another key in the App's settings, and run this command again with --app-id ${id} and --app-key.`;
}
