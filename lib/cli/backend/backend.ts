import type { LambdaClientConfig } from "@aws-sdk/client-lambda";
import type { InputOf, Inspection, OutputOf, PoolOverview } from "../../diagnostics/inspect.ts";
import { Ledger } from "../../ledger/ledger.ts";
import type { Store } from "../../ledger/store.ts";
import type { Clock, SecretName } from "../../runtime/runtime.ts";
import { UserError } from "../../runtime/user-error.ts";

/** The deployment could not be found or reached. The command exits 3. */
export class Unreachable extends UserError {
  override name = "Unreachable";
  override readonly exitCode = 3;
}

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

/** What a stack says of itself in one output. */
export interface Coordinates {
  name: string;
  table: string;
  queueUrl: string;
  auditFunction: string;
  appSecret: string;
  webhookSecret?: string;
  webhookUrl?: string;
  alarmTopic?: string;
  /** The keys under `aws` by which the user gave it a table or a secret. */
  supplied?: string[];
  /** The names of its EventBridge rules, by their ids in the construct. */
  rules?: Record<string, string>;
}

export const SCHEDULE_RULE = "EachMinute";

export type Place =
  | ({ kind: "stack"; stack: string; region: string } & Coordinates)
  | { kind: "dev"; webhookUrl?: string; simulated?: boolean };

/** What every client of one command is made with. */
export type AwsAccess = Pick<LambdaClientConfig, "region" | "credentials" | "requestHandler">;

/** A deployment, as the commands see it: a stack, `rollcall dev`, or the sandbox. */
export class Backend {
  readonly ledger: Ledger;

  constructor(
    readonly backplane: Backplane,
    readonly place: Place,
    readonly clock: Clock,
    /** For a stack. */
    readonly aws?: AwsAccess,
  ) {
    this.ledger = new Ledger(backplane, Math.random, { clock });
  }

  /** The configuration that the functions have. */
  async overview(): Promise<Omit<OutputOf<"overview">, "pools"> & { pools: PoolOverview[] }> {
    const { pools, ...deployment } = await this.inspect("overview");
    return { ...deployment, pools: pools.map(({ home, ...pool }) => ({ ...pool, target: home })) };
  }

  inspect<K extends Inspection>(inspect: K, input?: InputOf<K>): Promise<OutputOf<K>> {
    // The function answers with what that inspection returns.
    return this.backplane.invoke({ inspect, input }) as Promise<OutputOf<K>>;
  }
}
