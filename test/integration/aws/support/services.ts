import { randomBytes } from "node:crypto";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { FunctionName } from "../../../../infra/bundle.ts";
import { NodeTransport } from "../../../../lib/clients/http/transport.ts";
import { sandboxCredentials } from "../../../../lib/sandbox/credentials.ts";
import { SandboxGitHub } from "../../../../lib/sandbox/github/github.ts";
import type { Delivery } from "../../../../lib/sandbox/github/types.ts";
import { randomStreams } from "../../../../lib/sandbox/random.ts";
import { RealTime } from "../../../../lib/sandbox/real-time.ts";
import { type Handle, serve } from "../../../../lib/sandbox/serve.ts";
import { startControlPlane } from "../../support/control-plane.ts";
import { run } from "../../support/tools.ts";
import { FUNCTIONS } from "./cdk.ts";
import { findEmulator } from "./emulator.ts";
import { APP_ID } from "./manual.ts";
import { awsPrograms, lambdaPrograms, sealedEnvironment } from "./programs.ts";
import { Recorder } from "./recorder.ts";
import type { Keys } from "./token-verifier.ts";
import { TokenWebhook, webhookConfig } from "./token-webhook.ts";

export const CLUSTER = "ci";

/** Takes a step to run at the end. The last one given runs first. */
export type Defer = (step: () => unknown) => void;

/** What a user has before Rollcall: an emulated AWS, a real API server, and the simulated GitHub. */
export async function startServices(defer: Defer, webhookUrl: () => string) {
  const home = await mkdtemp(join(tmpdir(), "rollcall-aws-"));
  defer(() => rm(home, { recursive: true, force: true }));
  const listen = async (handle: Handle) => {
    const { origin, close } = await serve(handle);
    defer(close);
    return origin;
  };

  const path = await Promise.all([awsPrograms(), lambdaPrograms()]);
  const { endpoint, stop } = await findEmulator(home);
  defer(stop);
  const env = sealedEnvironment({ home, endpoint, path });
  const keys = Object.fromEntries(FUNCTIONS.map((name) => [name, roleKeys()])) as Record<FunctionName, Keys>;

  const tokens = new TokenWebhook(CLUSTER, keys);
  const tokenWebhookConfig = join(home, "token-webhook.json");
  await writeFile(tokenWebhookConfig, webhookConfig(await listen((request) => tokens.handle(request))));
  const cluster = await startControlPlane({ tokenWebhookConfig });
  defer(cluster.stop);
  const recorder = new Recorder(endpoint, keys, { name: CLUSTER, server: cluster.server, ca: cluster.ca });
  defer(() => recorder.close());
  const recorderOrigin = await listen((request) => recorder.handle(request));

  const timeline = new RealTime();
  defer(() => timeline.stop());
  const app = sandboxCredentials();
  const url = `${await listen((request) => github.handle(request))}/acme`;
  const github: SandboxGitHub = new SandboxGitHub({
    timeline,
    random: randomStreams(1)(),
    url,
    app: { id: APP_ID, publicKey: app.github.app.publicKey },
    webhookSecret: "",
    deliver: async (delivery) => (await post(webhookUrl(), delivery)).status,
    connect: 500,
    pickup: 500,
  });

  const transport = new NodeTransport();
  defer(() => transport.close());
  /** The URL's host is under AWS's own domain, so it goes in a header and the connection goes to the emulator. */
  function post(to: string, { headers, body }: Delivery) {
    const { host, pathname } = new URL(to);
    const request = { method: "POST", url: endpoint + pathname, body, timeout: 60_000 };
    return transport.send({ ...request, headers: { ...headers, host } });
  }

  const aws = (...args: string[]) => run("aws", args, { cwd: home, env });
  return {
    home,
    env,
    endpoint,
    keys,
    tokens,
    cluster,
    recorder,
    recorderOrigin,
    app,
    url,
    github,
    post,
    aws,
  };
}

function roleKeys(): Keys {
  return {
    accessKeyId: `TEST${randomBytes(8).toString("hex").toUpperCase()}`,
    secretAccessKey: randomBytes(30).toString("base64"),
    sessionToken: randomBytes(700).toString("base64"),
  };
}
