import * as z from "zod/mini";
import type { SecretName } from "./runtime.ts";
import type { Store } from "./store.ts";

/** How the command line reaches a deployment. Every argument and answer is JSON. */
export interface Backplane extends Store {
  wake(pool: string): Promise<void>;
  /** Invokes the audit function with this event. */
  invoke(event: object): Promise<unknown>;
  readSecret(name: SecretName): Promise<string | undefined>;
  writeSecret(name: SecretName, value: string): Promise<void>;
  /** Who is at the keyboard, as overrides are signed. */
  who(): Promise<string>;
}

/** Where `rollcall dev` serves its backplane. */
export const CONTROL_PATH = "/control";

/** In the state directory of a running `rollcall dev`, and readable by its user alone. */
export const CONTROL_FILE = "control.json";

export const CALLS = [
  "get",
  "query",
  "put",
  "delete",
  "wake",
  "invoke",
  "readSecret",
  "writeSecret",
  "who",
] as const;

export const controlSchema = z.object({
  origin: z.url(),
  token: z.string(),
  webhookUrl: z.string(),
  simulated: z.boolean(),
});

export type Control = z.infer<typeof controlSchema>;
