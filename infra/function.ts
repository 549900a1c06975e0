import { writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { RemovalPolicy, Stage, Validations } from "aws-cdk-lib";
import * as iam from "aws-cdk-lib/aws-iam";
import * as lambda from "aws-cdk-lib/aws-lambda";
import * as logs from "aws-cdk-lib/aws-logs";
import { Construct } from "constructs";
import { DEPLOYMENT_FILE, type Variable } from "../lib/aws/settings.ts";
import type { Deployment } from "../lib/core/pool.ts";
import { BUNDLE_HANDLER, type FunctionName, writeBundle } from "./bundle.ts";

export interface RollcallFunctionProps
  extends Pick<
    lambda.FunctionOptions,
    "description" | "timeout" | "memorySize" | "retryAttempts" | "maxEventAge" | "recursiveLoop"
  > {
  name: FunctionName;
  environment: Partial<Record<Variable, string>>;
  /** All that its role allows, besides writing its own logs. */
  allow: iam.PolicyStatement[];
  /** @default no configuration ships with the code */
  shipped?: Omit<Deployment, "id">;
}

/** A function with a role and a log group of its own. */
export class RollcallFunction extends Construct {
  readonly role: iam.Role;
  readonly lambda: lambda.Function;

  constructor(scope: Construct, id: string, { name, allow, shipped, ...options }: RollcallFunctionProps) {
    super(scope, id);
    const logGroup = new logs.LogGroup(this, "Logs", {
      retention: logs.RetentionDays.ONE_MONTH,
      removalPolicy: RemovalPolicy.DESTROY,
    });
    this.role = new iam.Role(this, "Role", { assumedBy: new iam.ServicePrincipal("lambda.amazonaws.com") });
    logGroup.grantWrite(this.role);
    this.lambda = new lambda.Function(this, "Function", {
      ...options,
      runtime: lambda.Runtime.NODEJS_24_X,
      architecture: lambda.Architecture.ARM_64,
      code: this.code(name, shipped),
      handler: BUNDLE_HANDLER,
      role: this.role,
      initialPolicy: allow,
      logGroup,
    });
    Validations.of(this.lambda).acknowledge({
      id: "AwsSolutions-L1",
      reason: "The bundles are built for Node 24, which Lambda supports until April 2028.",
    });
  }

  private code(name: FunctionName, shipped: RollcallFunctionProps["shipped"]): lambda.Code {
    const stage = Stage.of(this);
    if (!stage) throw new Error("Rollcall must be part of a CDK App");
    const directory = resolve(stage.outdir, "bundles", this.node.addr);
    writeBundle(name, directory);
    if (shipped) writeFileSync(resolve(directory, DEPLOYMENT_FILE), JSON.stringify(shipped));
    return lambda.Code.fromAsset(directory);
  }
}
