import type { Config } from "../../config/schema.ts";
import type { Backplane } from "../../runtime/backplane.ts";
import type { Store } from "../../runtime/store.ts";
import type { Host } from "../host.ts";

/** The handlers at work, against a simulated world or a real one. */
export interface Backend {
  host: Host;
  backplane: Backplane;
  /** Does a scenario's action, where there is a sandbox to do it in. Returns the URLs of the jobs that it queued. Throws `UserError`. */
  apply?(action: unknown): string[];
  stop(): Promise<void>;
}

export interface BackendParts {
  config: Config;
  store: Store;
  webhookSecret: string;
}
