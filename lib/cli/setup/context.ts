import type { Millis } from "../../core/util/time.ts";
import type { Transport } from "../../runtime/runtime.ts";
import type { Backend } from "../backend/backend.ts";
import type { Entry } from "./app-secret.ts";
import type { GitHubCalls } from "./github-calls.ts";
import type { Plan } from "./plan.ts";

export interface SetupRequest {
  /** When absent, the stored one is checked or, if there is none to keep, an App is created. */
  credential?: Entry;
  scope?: string;
  replace?: boolean;
  webhookUrl?: string;
  takeWebhook?: boolean;
  port?: number;
  /** For each step in the browser. */
  wait: Millis;
}

/** The machine that the command runs on. */
export interface SetupIo {
  transport: Transport;
  /** Where a key that cannot be stored is saved: the first of these that takes it. */
  rescueDirectories: string[];
  progress(text: string): void;
  /** Has the user open a page. */
  invite(purpose: string, url: string): void;
}

export interface Setup {
  backend: Backend;
  request: SetupRequest;
  io: SetupIo;
  plan: Plan;
  github: GitHubCalls;
}

export type WebhookState =
  | { kind: "unneeded" }
  | { kind: "connected"; url: string }
  /** The App's webhook is someone else's. */
  | { kind: "elsewhere"; url: string; host: string }
  | { kind: "turned-off"; url: string }
  /** A token brings no webhook. */
  | { kind: "by-hand"; url: string; scopes: string[] };

export interface SetupResult {
  credential: { kind: "app"; id: number; name: string; url: string } | { kind: "token" };
  origin: "created" | "given" | "kept";
  /** The URLs of the scopes in which it works. */
  scopes: string[];
  webhook: WebhookState;
  /** What keeps those scopes' pools from working, each with its fix. */
  problems: string[];
  /** The URLs of the scopes that need a credential of their own. */
  remaining: string[];
}
