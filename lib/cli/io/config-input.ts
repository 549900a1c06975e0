import { LIMITS } from "../../config/limits.ts";
import { parseConfigText } from "../../config/load.ts";
import type { Config } from "../../config/schema.ts";
import { inputName, readInput } from "./input.ts";

export async function readConfig(file: string): Promise<Config> {
  return parseConfigText(await readInput(file, LIMITS.fileBytes), inputName(file));
}
