import { once } from "node:events";
import type { Config } from "../../config/schema.ts";
import { count } from "../../core/util/text.ts";
import { iso } from "../../core/util/time.ts";
import { messageOf } from "../../runtime/transient-error.ts";
import { UserError } from "../../runtime/user-error.ts";
import type { KeptSecrets } from "../../sandbox/backplane.ts";
import type { Backend, BackendParts } from "../../sandbox/dev/backend.ts";
import { ControlPort } from "../../sandbox/dev/control.ts";
import { releaseLeases } from "../../sandbox/dev/leases.ts";
import { devRoutes, SANDBOX_PATH, WEBHOOK_PATH } from "../../sandbox/dev/routes.ts";
import { simulatedBackend } from "../../sandbox/dev/simulated-backend.ts";
import { type DevState, openState } from "../../sandbox/dev/state-directory.ts";
import type { LogLine } from "../../sandbox/host-runtime.ts";
import { serve } from "../../sandbox/serve.ts";
import { readConfig } from "../io/config-input.ts";
import { printable } from "../io/terminal.ts";
import { type CredentialFlags, credentialIn } from "../setup/credential-flags.ts";

export interface DevOptions extends CredentialFlags {
  host: string;
  port: number;
  state: string;
  kubeconfig?: string;
}

function say(line: string): void {
  process.stdout.write(`${printable(line)}\n`);
}

/** Serves until it is interrupted. */
export async function run(file: string, options: DevOptions): Promise<number> {
  const config = await readConfig(file);
  const createBackend = await backendFor(options);
  const state = openState(options.state, options.kubeconfig ? "cluster" : "sandbox");
  const { store, ledgerPath } = state;
  if (store.unreadable > 0)
    say(
      `Left out ${count(store.unreadable, "unreadable line")} of the ledger. The file as it was is ${ledgerPath}.damaged.`,
    );

  let backend: Backend | undefined;
  try {
    await releaseLeases(store);
    backend = createBackend({ config, store, webhookSecret: state.webhookSecret }, state);
    const control = new ControlPort(backend.backplane);
    const server = await serve(devRoutes(backend, control), options).catch((error: unknown) => {
      throw new UserError(`Cannot listen (${messageOf(error)}). Choose another place with --port or --host.`);
    });
    const interrupted = Promise.race([once(process, "SIGINT"), once(process, "SIGTERM")]);
    control.announce(options.state, {
      origin: server.origin,
      webhookUrl: `${server.origin}${WEBHOOK_PATH}`,
      simulated: !options.kubeconfig,
    });
    greet(config, options, state, server.origin);
    backend.host.on("log", (line) => say(logText(line)));
    void backend.host.audit();
    if (backend.host.listening) void backend.host.listen();

    await interrupted;
    await server.close();
    if (options.kubeconfig)
      say("Stopped. Runners are left as they are, and taken up again at the next start.");
    return 0;
  } finally {
    await backend?.stop();
    state.release();
  }
}

async function backendFor(options: DevOptions): Promise<(parts: BackendParts, state: DevState) => Backend> {
  const { kubeconfig, appId, appKey, tokenFile } = options;
  if (kubeconfig === undefined) {
    if (appId ?? appKey ?? tokenFile) {
      throw new UserError(
        "--token-file, --app-id and --app-key go with --kubeconfig. The sandbox has its own App.",
      );
    }
    return simulatedBackend;
  }
  const flagged = await credentialIn(options);
  const { realBackend } = await import("../../sandbox/dev/real-backend.ts");
  return (parts, { deploymentId, secrets }) =>
    realBackend(parts, {
      deploymentId,
      kubeconfig,
      secrets: flagged ? withFlags(secrets, flagged) : secrets,
    });
}

/** The files are read whenever a token is due, so a replaced key is picked up. */
function withFlags(stored: KeptSecrets, credential: () => object): KeptSecrets {
  return {
    read: (name) => (name === "app" ? JSON.stringify(credential()) : stored.read(name)),
    write() {
      throw new Error("its credential comes from its flags. Start it without them to use rollcall setup.");
    },
  };
}

function greet(
  config: Config,
  { kubeconfig, appId, tokenFile }: DevOptions,
  state: DevState,
  origin: string,
): void {
  say(`Webhook URL: ${origin}${WEBHOOK_PATH}`);
  say(`Webhook secret: in ${state.webhookSecretPath}`);
  if (kubeconfig) {
    say(`Runners start in the current context of ${kubeconfig}, for ${config.github.url}.`);
    if (!(appId ?? tokenFile ?? state.secrets.read("app")))
      say("It has no credential for GitHub yet. In another terminal, run: rollcall setup --dev");
  } else {
    const jobs = { count: 3, labels: Object.keys(config.pools).slice(0, 1), runs: "20s" };
    say("GitHub and the cluster are simulated. To queue some jobs:");
    say(`  curl ${origin}${SANDBOX_PATH} -d '${JSON.stringify({ jobs })}'`);
  }
}

function logText({ at, level, message, fields }: LogLine): string {
  const subject = fields.runner ?? fields.pool;
  return `${iso(at).slice(11, 19)} ${level.padEnd(5)} ${subject ? `${subject}: ` : ""}${message}`;
}
