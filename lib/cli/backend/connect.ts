import { existsSync } from "node:fs";
import { ask } from "../io/ask.ts";
import type { Backend } from "./backend.ts";

export const CONFIG_FILE = "rollcall.yaml";

export interface BackendOptions {
  stack?: string;
  name?: string;
  profile?: string;
  region?: string;
  dev?: boolean;
  state: string;
  json?: boolean;
}

export async function connect({
  stack,
  name,
  profile,
  region,
  dev,
  state,
}: BackendOptions): Promise<Backend> {
  if (dev) return (await import("./dev-server.ts")).devBackend(state);
  if (profile) process.env.AWS_PROFILE = profile;
  if (region) process.env.AWS_REGION = region;
  // The SDK is pinned to a release for Node 20, so its notice about later releases is noise.
  process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED = "true";
  const { stackBackend } = await import("./stack.ts");
  return stackBackend(stack ?? name ?? (await configuredName()), name, ask);
}

/** Only the name is read, so that a mistake elsewhere in the file does not keep anyone from a running deployment. */
async function configuredName(): Promise<string> {
  if (!existsSync(CONFIG_FILE)) return "rollcall";
  return (await import("../../config/name.ts")).nameIn(CONFIG_FILE) ?? "rollcall";
}
