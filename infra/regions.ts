import { type Stack, Token } from "aws-cdk-lib";
import { RegionInfo } from "aws-cdk-lib/region-info";

/** Where CloudFormation has no AWS::Lambda::Url. An integration test compares this with cfn-lint's schemas. */
export const WITHOUT_FUNCTION_URLS = [
  "ap-east-2",
  "ap-south-2",
  "ap-southeast-4",
  "ap-southeast-5",
  "ap-southeast-6",
  "ap-southeast-7",
  "ca-west-1",
  "cn-northwest-1",
  "eu-central-2",
  "il-central-1",
  "me-central-1",
  "mx-central-1",
  "us-gov-east-1",
  "us-gov-west-1",
];

const CONSOLES: Record<string, string> = {
  "aws-cn": "console.amazonaws.cn",
  "aws-us-gov": "console.amazonaws-us-gov.com",
  "aws-eusc": "console.amazonaws-eusc.eu",
};

/** A stack with no region of its own goes to the profile's, which the CDK command passes on. */
export function regionAtSynth({ region }: Stack): string {
  return Token.isUnresolved(region) ? (process.env.CDK_DEFAULT_REGION ?? "") : region;
}

export function consoleOrigin(stack: Stack): string {
  const { partition = "aws" } = RegionInfo.get(regionAtSynth(stack));
  return `https://${CONSOLES[partition] ?? "console.aws.amazon.com"}`;
}

/** An account's dashboards share their names across regions. */
export function dashboardName({ region }: Stack, deployment: string): string {
  return `${deployment}-${region}`;
}

export function dashboardUrl(stack: Stack, deployment: string): string {
  const page = `dashboards/dashboard/${dashboardName(stack, deployment)}`;
  return `${consoleOrigin(stack)}/cloudwatch/home?region=${stack.region}#${page}`;
}
