import { once } from "node:events";
import { MIB, readTextFile } from "../config/file.ts";
import type { Config } from "../config/schema.ts";
import { iso } from "../core/time.ts";
import { UserError } from "../errors.ts";
import { parseCredential } from "../github/credentials.ts";
import { messageOf } from "../obstructed.ts";
import type { Backend, BackendParts } from "../sandbox/dev/backend.ts";
import { ControlPort } from "../sandbox/dev/control.ts";
import { releaseLeases } from "../sandbox/dev/leases.ts";
import { devRoutes, SANDBOX_PATH, WEBHOOK_PATH } from "../sandbox/dev/routes.ts";
import { simulatedBackend } from "../sandbox/dev/simulated-backend.ts";
import { type DevState, openState } from "../sandbox/dev/state-directory.ts";
import { startDynalite } from "../sandbox/dynalite.ts";
import type { LogLine } from "../sandbox/host-runtime.ts";
import { serve } from "../sandbox/serve.ts";
import { readConfig } from "./config-input.ts";
import { printable } from "./terminal.ts";

export interface DevOptions {
  host: string;
  port: number;
  state: string;
  kubeconfig?: string;
  appId?: string;
  appKey?: string;
  tokenFile?: string;
}

function say(line: string): void {
  process.stdout.write(`${printable(line)}\n`);
}

/** Serves until it is interrupted. */
export async function run(file: string, options: DevOptions): Promise<number> {
  const config = await readConfig(file);
  const createBackend = await backendFor(options);
  const state = openState(options.state, options.kubeconfig ? "cluster" : "sandbox");
  const ledger = await startDynalite({ path: state.ledgerPath }).catch((error: unknown) => {
    throw new UserError(
      `Cannot open the ledger in ${state.ledgerPath} (${messageOf(error)}). Is another rollcall dev using it?`,
    );
  });

  let backend: Backend | undefined;
  try {
    await releaseLeases(ledger.store);
    backend = createBackend({ config, store: ledger.store, webhookSecret: state.webhookSecret }, state);
    const control = new ControlPort(backend.backplane);
    const server = await serve(devRoutes(backend, control), options).catch((error: unknown) => {
      throw new UserError(`Cannot listen (${messageOf(error)}). Choose another place with --port or --host.`);
    });
    const interrupted = Promise.race([once(process, "SIGINT"), once(process, "SIGTERM")]);
    control.announce(options.state, { origin: server.origin, webhookUrl: `${server.origin}${WEBHOOK_PATH}` });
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
    await ledger.stop();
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
  const { read, complaint } = credentialIn(options);
  const credential = read();
  try {
    parseCredential(credential, "the file");
  } catch {
    throw new UserError(complaint);
  }
  const appSecret = (): string => JSON.stringify(read());
  const { realBackend } = await import("../sandbox/dev/real-backend.ts");
  return (parts, { deploymentId }) => realBackend(parts, { deploymentId, kubeconfig, appSecret });
}

/** The error for a missing file would quote its path, so a secret given in place of one is caught first. */
function credentialIn({ appId, appKey, tokenFile }: DevOptions): { read(): object; complaint: string } {
  if (tokenFile !== undefined) {
    if (appId ?? appKey) throw new UserError("Give --token-file, or --app-id and --app-key, but not both.");
    if (/^(gh[a-z]_\w{30,}|github_pat_\w{30,}|[0-9a-f]{40})$/.test(tokenFile))
      throw new UserError("--token-file takes the path of a file, not the token.");
    return {
      read: () => ({ token: readTextFile(tokenFile, MIB) }),
      complaint: `${tokenFile} must hold a token and nothing else.`,
    };
  }
  if (!appId || !appKey) {
    throw new UserError(
      "With --kubeconfig, runners register with the configuration's GitHub. Give its App with --app-id and --app-key, or a token with --token-file.",
    );
  }
  if (appKey.includes("PRIVATE KEY"))
    throw new UserError("--app-key takes the path of the .pem file, not the key.");
  return {
    read: () => ({ appId, privateKey: readTextFile(appKey, MIB) }),
    complaint: `${appKey} is not a private key, or --app-id is no id. Give the .pem file that GitHub made for the App.`,
  };
}

function greet(config: Config, { kubeconfig }: DevOptions, state: DevState, origin: string): void {
  say(`Webhook URL: ${origin}${WEBHOOK_PATH}`);
  say(`Webhook secret: in ${state.webhookSecretPath}`);
  if (kubeconfig) say(`Runners start in the current context of ${kubeconfig}, for ${config.github.url}.`);
  else {
    const jobs = { count: 3, labels: Object.keys(config.pools).slice(0, 1), runs: "20s" };
    say("GitHub and the cluster are simulated. To queue some jobs:");
    say(`  curl ${origin}${SANDBOX_PATH} -d '${JSON.stringify({ jobs })}'`);
  }
}

function logText({ at, level, message, fields }: LogLine): string {
  const subject = fields.runner ?? fields.pool;
  return `${iso(at).slice(11, 19)} ${level.padEnd(5)} ${subject ? `${subject}: ` : ""}${message}`;
}
