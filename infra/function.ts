import { writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { RemovalPolicy, Stack, Stage, Validations } from "aws-cdk-lib";
import * as iam from "aws-cdk-lib/aws-iam";
import type { IKey } from "aws-cdk-lib/aws-kms";
import * as lambda from "aws-cdk-lib/aws-lambda";
import * as logs from "aws-cdk-lib/aws-logs";
import { Construct } from "constructs";
import { DEPLOYMENT_FILE, type Variable } from "../lib/clients/aws/settings.ts";
import type { AwsConfig } from "../lib/config/aws.ts";
import { type FunctionName, writeBundle } from "./bundle.ts";
import { joinVpc, useKey } from "./rights.ts";
import type { Shipment } from "./shipment.ts";

export interface RollcallFunctionProps
  extends Pick<
    lambda.FunctionOptions,
    "description" | "timeout" | "memorySize" | "retryAttempts" | "maxEventAge" | "recursiveLoop"
  > {
  name: FunctionName;
  environment: Partial<Record<Variable, string>>;
  /** All that its role allows, besides what its logs, its key and its VPC need. */
  allow: iam.PolicyStatement[];
  /** @default no configuration ships with the code */
  shipped?: Shipment;
  logRetentionDays: number;
  /** @default AWS's own keys */
  key?: IKey;
  /** @default outside any VPC */
  vpc?: AwsConfig["vpc"];
}

/** A function with a role and a log group of its own. */
export class RollcallFunction extends Construct {
  readonly role: iam.Role;
  readonly lambda: lambda.Function;

  constructor(scope: Construct, id: string, props: RollcallFunctionProps) {
    super(scope, id);
    const { name, allow, shipped, environment, logRetentionDays, key, vpc, ...options } = props;
    const logGroup = new logs.LogGroup(this, "Logs", {
      retention: logRetentionDays,
      encryptionKey: key,
      removalPolicy: RemovalPolicy.DESTROY,
    });
    this.role = new iam.Role(this, "Role", { assumedBy: new iam.ServicePrincipal("lambda.amazonaws.com") });
    logGroup.grantWrite(this.role);
    this.lambda = new lambda.Function(this, "Function", {
      ...options,
      runtime: lambda.Runtime.NODEJS_24_X,
      architecture: lambda.Architecture.ARM_64,
      code: this.code(name, shipped),
      handler: "index.handler",
      role: this.role,
      initialPolicy: [
        ...allow,
        ...(key ? useKey(Stack.of(this), key, allow) : []),
        ...(vpc ? joinVpc() : []),
      ],
      environment: { ...environment, ...shipped?.variables } as Record<string, string>,
      environmentEncryption: key,
      logGroup,
    });
    Validations.of(this.lambda).acknowledge({
      id: "AwsSolutions-L1",
      reason: "The bundles are built for Node 24, which Lambda supports until April 2028.",
    });
    if (vpc) this.placeIn(vpc);
  }

  /** By ids alone: CDK's own `vpc` prop would need the VPC looked up. */
  private placeIn(vpc: NonNullable<AwsConfig["vpc"]>): void {
    (this.lambda.node.defaultChild as lambda.CfnFunction).vpcConfig = vpc;
    Validations.of(this.role).acknowledge({
      id: "AwsSolutions-IAM5[Resource::*]",
      reason:
        "Lambda needs its network interface actions on every resource. The function's code is denied them.",
    });
  }

  private code(name: FunctionName, shipped: RollcallFunctionProps["shipped"]): lambda.Code {
    const stage = Stage.of(this);
    if (!stage) throw new Error("Rollcall must be part of a CDK App");
    const directory = resolve(stage.outdir, "bundles", this.node.addr);
    writeBundle(name, directory);
    if (shipped) writeFileSync(resolve(directory, DEPLOYMENT_FILE), shipped.text);
    return lambda.Code.fromAsset(directory);
  }
}
