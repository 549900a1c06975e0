import type { LambdaClientConfig } from "@aws-sdk/client-lambda";
import type { Coordinates } from "../../clients/aws/settings.ts";
import type { InputOf, Inspection, OutputOf, PoolOverview } from "../../diagnostics/inspect.ts";
import { Ledger } from "../../ledger/ledger.ts";
import type { Backplane } from "../../runtime/backplane.ts";
import type { Clock } from "../../runtime/runtime.ts";
import { UserError } from "../../runtime/user-error.ts";

/** The deployment could not be found or reached. The command exits 3. */
export class Unreachable extends UserError {
  override name = "Unreachable";
  override readonly exitCode = 3;
}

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
