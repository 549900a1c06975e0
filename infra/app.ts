import { App } from "aws-cdk-lib";
import { loadConfig } from "../lib/config/load.ts";
import { UserError } from "../lib/runtime/user-error.ts";
import { RollcallStack } from "./stack.ts";

const app = new App();
try {
  new RollcallStack(app, loadConfig(String(app.node.tryGetContext("config") ?? "rollcall.yaml")));
} catch (error) {
  if (!(error instanceof UserError)) throw error;
  console.error(error.message);
  process.exit(1);
}
