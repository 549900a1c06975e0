import { clustersInUse, manifests } from "../../clients/kubernetes/manifests.ts";
import { quote } from "../../config/mistakes.ts";
import { UserError } from "../../runtime/user-error.ts";
import { readConfig } from "../io/config-input.ts";
import { printableJson } from "../io/terminal.ts";
import { printableYaml } from "../io/yaml.ts";

export async function run(
  file: string,
  { cluster, json }: { cluster?: string; json?: boolean } = {},
): Promise<number> {
  const config = await readConfig(file);
  const inUse = clustersInUse(config);
  const choice = `Choose one with --cluster: ${inUse.join(", ")}.`;
  if (cluster === undefined && inUse.length > 1)
    throw new UserError(`The pools run in several clusters. ${choice}`);
  if (cluster !== undefined && !inUse.includes(cluster))
    throw new UserError(`No pool runs in the cluster ${quote(cluster)}. ${choice}`);
  const items = manifests(config, cluster);
  if (json) process.stdout.write(`${printableJson({ apiVersion: "v1", kind: "List", items })}\n`);
  else process.stdout.write(items.map(printableYaml).join("---\n"));
  return 0;
}
