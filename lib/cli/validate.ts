import { ConfigError } from "../config/mistakes.ts";
import { resolvePools } from "../config/resolve.ts";
import { warnings } from "../config/warnings.ts";
import { UserError } from "../errors.ts";
import { readConfig } from "./config-input.ts";
import { printable, printableJson } from "./terminal.ts";
import { printableYaml } from "./yaml.ts";

export async function run(file: string, { json }: { json?: boolean }): Promise<number> {
  try {
    const config = await readConfig(file);
    for (const warning of warnings(resolvePools(config))) {
      process.stderr.write(`warning: ${printable(warning)}\n`);
    }
    process.stdout.write(json ? `${printableJson(config)}\n` : printableYaml(config));
    return 0;
  } catch (error) {
    if (!json || !(error instanceof UserError)) throw error;
    const mistakes =
      error instanceof ConfigError ? error.mistakes : [{ file, path: "", message: error.message }];
    process.stdout.write(`${printableJson({ mistakes })}\n`);
    return 1;
  }
}
