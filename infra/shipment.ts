import { Token } from "aws-cdk-lib";
import { FROM_VARIABLE, type Variable } from "../lib/clients/aws/settings.ts";
import type { Deployment } from "../lib/core/model/pool.ts";

export interface Shipment {
  /** The deployment file. */
  text: string;
  variables: Partial<Record<Variable, string>>;
}

/** CloudFormation cannot fill in a file, so each CDK token travels in a variable that the file refers to. */
export function shipmentOf(deployment: Omit<Deployment, "id" | "installation">): Shipment {
  const names = new Map<string, Variable>();
  const text = JSON.stringify(deployment, (_, value: unknown) => {
    if (typeof value !== "string" || !Token.isUnresolved(value)) return value;
    if (!names.has(value)) names.set(value, `ROLLCALL_VALUE_${names.size}`);
    return { [FROM_VARIABLE]: names.get(value) };
  });
  return { text, variables: Object.fromEntries([...names].map(([token, name]) => [name, token])) };
}
