import { CfnCondition, Fn, Stack, Token } from "aws-cdk-lib";
import { CfnAccessEntry } from "aws-cdk-lib/aws-eks";
import type { PolicyStatement } from "aws-cdk-lib/aws-iam";
import type { Construct } from "constructs";
import { type ClusterLocation, locateCluster } from "../lib/clients/aws/cluster-location.ts";
import type { Config } from "../lib/config/schema.ts";
import type { RollcallFunction } from "./function.ts";
import { allow } from "./rights.ts";

/** Those that pools use, and every key of `clusters`: one that no pool uses may still have runners to drain. */
export function clustersOf({ pools, clusters }: Config): ClusterLocation[] {
  const keys = new Set([...Object.values(pools).map(({ cluster }) => cluster), ...Object.keys(clusters)]);
  return [...keys].map((key) => locateCluster(clusters, key));
}

export function reachClusters(stack: Stack, clusters: ClusterLocation[]): PolicyStatement[] {
  const roles = clusters.flatMap(({ roleArn }) => roleArn ?? []);
  const described = clusters
    .filter(({ roleArn }) => !roleArn)
    .map(({ name, region }) =>
      stack.formatArn({
        service: "eks",
        region: region ?? stack.region,
        resource: "cluster",
        resourceName: name,
      }),
    );
  return [
    ...(described.length > 0 ? [allow("eks", ["DescribeCluster"], ...described)] : []),
    ...(roles.length > 0 ? [allow("sts", ["AssumeRole"], ...roles)] : []),
  ];
}

/** CloudFormation can make access entries only in the stack's own account and region. */
export function admitToClusters(
  scope: Construct,
  clusters: ClusterLocation[],
  callers: RollcallFunction[],
  group: string,
): void {
  const stack = Stack.of(scope);
  const nearby = clusters.filter(
    ({ roleArn, region }) => !roleArn && mayEqual(region ?? stack.region, stack.region),
  );
  const names = [...new Set(nearby.map(({ name }) => name))];
  const late = names.filter(Token.isUnresolved);
  for (const clusterName of names) {
    // By the name in EKS, not the key: an entry that got a new id would collide with its old self.
    const id = late.includes(clusterName) ? `Late:${late.indexOf(clusterName)}` : clusterName;
    const regions = nearby
      .filter(({ name }) => name === clusterName)
      .map(({ region }) => region ?? stack.region);
    const condition = regions.includes(stack.region)
      ? undefined
      : new CfnCondition(scope, `InRegion-${id}`, {
          expression: Fn.conditionOr(...regions.map((region) => Fn.conditionEquals(region, stack.region))),
        });
    for (const caller of callers) {
      new CfnAccessEntry(caller, `ClusterAccess-${id}`, {
        clusterName,
        principalArn: caller.role.roleArn,
        kubernetesGroups: [group],
      }).cfnOptions.condition = condition;
    }
  }
}

function mayEqual(one: string, other: string): boolean {
  return one === other || Token.isUnresolved(one) || Token.isUnresolved(other);
}
