import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { writeBundle } from "../../infra/bundle.ts";
import { DEPLOYMENT_FILE, type Variable } from "../../lib/clients/aws/settings.ts";
import { parseConfig } from "../../lib/config/load.ts";
import { resolveDeployment } from "../../lib/config/resolve.ts";
import { lambdaPrograms, sealedEnvironment } from "../integration/aws/support/programs.ts";
import { run } from "../integration/support/tools.ts";
import { emptyAws, loadedLate } from "./imports/first-invocation.ts";
import { atMost, type Measure, median, type Suite } from "./measure.ts";

const COLD = fileURLToPath(new URL("imports/cold.mjs", import.meta.url));
const ROUNDS = { quick: 3, full: 21 };
const PEER = "terraform-aws-github-runner";
const PAIRS = [
  { name: "reconciler", part: "controlPlane", theirs: "control plane", share: 0.5 },
  { name: "webhook", part: "webhook", theirs: "webhook", share: 0.85 },
] as const;

const CONFIG = {
  github: { url: "https://github.com/acme" },
  cluster: "ci",
  pools: { linux: { minRunners: 1 } },
};

function variables(endpoint: string): Partial<Record<Variable, string>> {
  return {
    ROLLCALL_NAME: "rollcall",
    ROLLCALL_DEPLOYMENT_ID: "bench",
    ROLLCALL_INSTALLATION: "bench",
    ROLLCALL_TABLE: "ledger",
    ROLLCALL_QUEUE_URL: `${endpoint}/000000000000/wakes`,
    ROLLCALL_WEBHOOK_SECRET_ARN: "webhook",
    ROLLCALL_APP_SECRET_ARN: "app",
  };
}

export const measure: Suite = async ({ quick, terraform, progress }) => {
  const node = join(await lambdaPrograms(), "node");
  const home = await mkdtemp(join(tmpdir(), "rollcall-imports-"));
  const { endpoint, calls, close } = await emptyAws();
  const env = {
    ...sealedEnvironment({ home, endpoint }),
    ...variables(endpoint),
    NODE_DISABLE_COMPILE_CACHE: "1",
  };
  const cold = async (files: string[]) => Number(await run(node, [COLD, ...files], { env }));
  try {
    const measures: Measure[] = [];
    for (const { name, part, theirs, share } of PAIRS) {
      const directory = join(home, name);
      writeBundle(name, directory);
      await writeFile(
        join(directory, DEPLOYMENT_FILE),
        JSON.stringify(resolveDeployment(parseConfig(CONFIG))),
      );
      const entry = pathToFileURL(join(directory, "index.mjs")).href;
      const late = await loadedLate(name, entry, { node, env, calls });
      progress(`Importing the ${name}, and ${late.length} more files that its first invocation loads`);

      const [ours, peers]: number[][] = [[], []];
      for (let round = 0; round < ROUNDS[quick ? "quick" : "full"]; round++) {
        ours.push(await cold([entry, ...late]));
        if (terraform) peers.push(await cold([pathToFileURL(resolve(terraform[part], "index.js")).href]));
      }
      const target = terraform && share * median(peers);
      measures.push(atMost(`Cold import of the ${name}`, median(ours), "ms", target));
      if (terraform) measures.push(atMost(`Cold import of ${PEER}'s ${theirs}`, median(peers), "ms"));
    }
    return measures;
  } finally {
    close();
    await rm(home, { recursive: true, force: true });
  }
};
