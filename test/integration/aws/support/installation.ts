import { randomBytes } from "node:crypto";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { stringify } from "yaml";
import type { FunctionName } from "../../../../infra/bundle.ts";
import type { Delivery } from "../../../../lib/sandbox/github/types.ts";
import { run } from "../../support/tools.ts";
import { deploy, functionOf, ROOT } from "./cdk.ts";
import { followManual } from "./manual.ts";
import { CLUSTER, type Defer, startServices } from "./services.ts";
import { Table } from "./table.ts";

export type Installation = Awaited<ReturnType<typeof install>>;

/** Rollcall deployed from the checkout, with its secrets set by hand as docs/deploying.md says. */
export async function install(pools: object, defer: Defer) {
  const services = await startServices(defer, () => webhookUrl);
  const { home, env, endpoint, keys, tokens, cluster, recorder, recorderOrigin, app, url, github, aws } =
    services;

  // A name of its own keeps a run apart from earlier ones on an emulator that outlives them.
  const stack = `test-${randomBytes(4).toString("hex")}`;
  const configFile = join(home, "rollcall.yaml");
  await writeFile(configFile, stringify({ name: stack, github: { url }, cluster: CLUSTER, pools }));
  const cli = ["--import", "tsx", "lib/cli/main.ts"];
  await cluster.apply(await run(process.execPath, [...cli, "manifests", configFile], { cwd: ROOT, env }));

  const deployed = await deploy({ env, directory: home, stack, endpoint: recorderOrigin, keys });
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

  const post = (delivery: Delivery) => services.post(webhookUrl, delivery);

  async function invoke(name: FunctionName): Promise<void> {
    const physical = deployed.resolve({ Ref: functionOf(deployed.template, name).id });
    const answer = await aws("lambda", "invoke", "--function-name", physical, "payload.json");
    if (JSON.parse(answer).FunctionError) throw new Error(`The ${name} function failed: ${answer}`);
  }

  return { deployed, cluster, github, recorder, tokens, table, keys, webhookSecret, post, aws, invoke };
}
