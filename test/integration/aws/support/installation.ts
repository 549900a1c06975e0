import { randomBytes } from "node:crypto";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { stringify } from "yaml";
import type { FunctionName } from "../../../../infra/bundle.ts";
import { sandboxCredentials } from "../../../../lib/sandbox/credentials.ts";
import { type Delivery, SandboxGitHub } from "../../../../lib/sandbox/github/github.ts";
import { randomStreams } from "../../../../lib/sandbox/random.ts";
import { RealTime } from "../../../../lib/sandbox/real-time.ts";
import { type Handle, serve } from "../../../../lib/sandbox/serve.ts";
import { NodeTransport } from "../../../../lib/transport.ts";
import { startControlPlane } from "../../support/control-plane.ts";
import { run } from "../../support/tools.ts";
import { deploy, FUNCTIONS, functionOf, ROOT } from "./cdk.ts";
import { findEmulator } from "./emulator.ts";
import { APP_ID, followManual } from "./manual.ts";
import { awsPrograms, lambdaPrograms, sealedEnvironment } from "./programs.ts";
import { Recorder } from "./recorder.ts";
import { Table } from "./table.ts";
import type { Keys } from "./token-verifier.ts";
import { TokenWebhook, webhookConfig } from "./token-webhook.ts";

export const CLUSTER = "ci";

export type Installation = Awaited<ReturnType<typeof install>>;

/** Takes a step to run at the end. The last one given runs first. */
export type Defer = (step: () => unknown) => void;

/** Rollcall set up as docs/deploying.md says, on an emulated AWS, a real API server and the simulated GitHub. */
export async function install(pools: object, defer: Defer) {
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
    deliver: async (delivery) => (await post(delivery)).status,
    connect: 500,
    pickup: 500,
  });

  // A name of its own keeps a run apart from earlier ones on an emulator that outlives them.
  const stack = `test-${randomBytes(4).toString("hex")}`;
  const configFile = join(home, "rollcall.yaml");
  await writeFile(configFile, stringify({ name: stack, github: { url }, cluster: CLUSTER, pools }));
  const cli = ["--import", "tsx", "lib/cli/main.ts"];
  await cluster.apply(await run(process.execPath, [...cli, "manifests", configFile], { cwd: ROOT, env }));

  const deployed = await deploy({ env, directory: home, stack, endpoint: recorderOrigin, keys });
  const aws = (...args: string[]) => run("aws", args, { cwd: home, env });
  // `cdk destroy` fails on ministack.
  defer(() => aws("cloudformation", "delete-stack", "--stack-name", stack));
  tokens.adoptAccessEntries(deployed.template);
  const table = new Table(endpoint, deployed);
  defer(() => table.close());

  await writeFile(join(home, "app.private-key.pem"), JSON.parse(app.secrets.app ?? "").privateKey);
  await followManual("Store the App's key", { cwd: home, env });
  const printed = await followManual("Turn the webhook on", { cwd: home, env });
  const [webhookUrl, webhookSecret] = printed.split("\n");
  github.rotateWebhookSecret(webhookSecret);

  const transport = new NodeTransport();
  defer(() => transport.close());
  /** The URL's host is under AWS's own domain, so it goes in a header and the connection goes to the emulator. */
  function post({ headers, body }: Delivery) {
    const { host, pathname } = new URL(webhookUrl);
    const request = { method: "POST", url: endpoint + pathname, body, timeout: 60_000 };
    return transport.send({ ...request, headers: { ...headers, host } });
  }

  async function invoke(name: FunctionName): Promise<void> {
    const physical = deployed.resolve({ Ref: functionOf(deployed.template, name).id });
    const answer = await aws("lambda", "invoke", "--function-name", physical, "payload.json");
    if (JSON.parse(answer).FunctionError) throw new Error(`The ${name} function failed: ${answer}`);
  }

  return { deployed, cluster, github, recorder, tokens, table, keys, webhookSecret, post, aws, invoke };
}

function roleKeys(): Keys {
  return {
    accessKeyId: `TEST${randomBytes(8).toString("hex").toUpperCase()}`,
    secretAccessKey: randomBytes(30).toString("base64"),
    sessionToken: randomBytes(700).toString("base64"),
  };
}
