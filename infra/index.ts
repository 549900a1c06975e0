export { ConfigError, loadConfig } from "../lib/config/load.ts";
export type { Config, ConfigInput } from "../lib/config/schema.ts";
export { UserError } from "../lib/runtime/user-error.ts";
export { Rollcall } from "./rollcall.ts";
export { RollcallStack } from "./stack.ts";
