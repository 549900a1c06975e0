import { existsSync } from "node:fs";
import type { Target } from "./backend.ts";
import { ask } from "../io/ask.ts";

export const CONFIG_FILE = "rollcall.yaml";

export interface TargetOptions {
  stack?: string;
  name?: string;
  profile?: string;
  region?: string;
  dev?: boolean;
  state: string;
  json?: boolean;
}

export async function connect({ stack, name, profile, region, dev, state }: TargetOptions): Promise<Target> {
  if (dev) return (await import("./dev-server.ts")).devTarget(state);
  if (profile) process.env.AWS_PROFILE = profile;
  if (region) process.env.AWS_REGION = region;
  // The SDK is pinned to a release for Node 20, so its notice about later releases is noise.
  process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED = "true";
  const { stackTarget } = await import("./stack.ts");
  return stackTarget(stack ?? name ?? (await configuredName()), name, ask);
}

/** Only the name is read, so that a mistake elsewhere in the file does not keep anyone from a running deployment. */
async function configuredName(): Promise<string> {
  if (!existsSync(CONFIG_FILE)) return "rollcall";
  return (await import("../../config/name.ts")).nameIn(CONFIG_FILE) ?? "rollcall";
}
