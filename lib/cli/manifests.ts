import { manifests } from "../kubernetes/manifests.ts";
import { readConfig } from "./config-input.ts";
import { printableYaml } from "./yaml.ts";

export async function run(file: string): Promise<number> {
  const objects = manifests(await readConfig(file));
  process.stdout.write(objects.map(printableYaml).join("---\n"));
  return 0;
}
