// Someone's own CDK app. scripts/check-install.sh compiles it against the installed package, as CommonJS and as ESM.
import { App, CfnOutput, Stack } from "aws-cdk-lib";
import { type ConfigInput, Rollcall } from "rollcall-runners";

const config: ConfigInput = {
  github: { url: "https://github.com/acme" },
  cluster: "ci",
  pools: { linux: { minRunners: 2 } },
};

const stack = new Stack(new App(), "Platform");
const runners = new Rollcall(stack, "Runners", config);
new CfnOutput(stack, "Table", { value: runners.storage.table.tableName });

// @ts-expect-error: a pool's keys are typed.
export const misspelt: ConfigInput = { ...config, pools: { linux: { minRunner: 2 } } };
