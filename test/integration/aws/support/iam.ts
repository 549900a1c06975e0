import type { FunctionName } from "../../../../infra/bundle.ts";
import { type Deployed, functionOf, resourcesOf } from "./cdk.ts";

export interface Permission {
  action: string;
  resource: string;
}

/** All that the template allows a function's role. It throws on whatever a plain comparison would misjudge. */
export function grantsOf({ template, resolve }: Deployed, name: FunctionName): Permission[] {
  const [role] = functionOf(template, name).properties.Role["Fn::GetAtt"];
  const { AssumeRolePolicyDocument: _, ...others } = template.Resources[role].Properties;
  refuseUnread(`The role ${role}`, others);

  return ["AWS::IAM::Policy", "AWS::IAM::ManagedPolicy"]
    .flatMap((type) => resourcesOf(template, type))
    .filter(({ Roles }) => Roles?.some(({ Ref }) => Ref === role))
    .flatMap(({ PolicyDocument }) => PolicyDocument.Statement)
    .flatMap(({ Effect, Action, Resource, ...rest }) => {
      refuseUnread(`A statement of ${role}`, Effect === "Allow" ? rest : { [Effect]: true });
      const resources = [Resource].flat().map(resolve);
      return [Action].flat().flatMap((action) => resources.map((resource) => ({ action, resource })));
    });
}

function refuseUnread(what: string, unread: object): void {
  const keys = Object.keys(unread);
  if (keys.length > 0) throw new Error(`${what} has ${keys.join(", ")}, which this check does not evaluate`);
}

/** Matching is exact, so a wildcard allows nothing and shows as unused. */
export function compare(granted: readonly Permission[], used: readonly Permission[]) {
  const spelled = (list: readonly Permission[]) =>
    list.map(({ action, resource }) => `${action} ${resource}`);
  const missing = (from: readonly Permission[], other: readonly Permission[]) =>
    [...new Set(spelled(from))].filter((each) => !spelled(other).includes(each)).sort();
  return { denied: missing(used, granted), unused: missing(granted, used) };
}
