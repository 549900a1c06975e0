import { join } from "node:path";
import { condaTools, pythonTools } from "../../support/tools.ts";
import type { Keys } from "./token-verifier.ts";

export const REGION = "us-east-1";
export const DUMMY_KEYS: Keys = { accessKeyId: "test", secretAccessKey: "test" };

/** Without its `full` extra ministack has no Docker client, with which it would remove containers. */
export function awsPrograms(): Promise<string> {
  return pythonTools("aws", ["ministack==1.4.21", "awscli==1.46.3", "cfn-lint==1.64.0"]);
}

export function lambdaPrograms(): Promise<string> {
  return condaTools("lambda", ["nodejs=24.16.0", "jq=1.8.2"]);
}

export interface Services {
  /** A scratch directory, which stands in for the user's. */
  home: string;
  endpoint: string;
  /** Searched before the user's own PATH. */
  path?: string[];
  keys?: Keys;
}

/** A child's whole environment. It inherits only PATH, so it knows no AWS but the endpoint. */
export function sealedEnvironment({ home, endpoint, path = [], keys = DUMMY_KEYS }: Services) {
  return {
    PATH: [...path, process.env.PATH].join(":"),
    HOME: home,
    TMPDIR: home,
    NO_COLOR: "1",
    AWS_ENDPOINT_URL: endpoint,
    AWS_REGION: REGION,
    AWS_DEFAULT_REGION: REGION,
    AWS_ACCESS_KEY_ID: keys.accessKeyId,
    AWS_SECRET_ACCESS_KEY: keys.secretAccessKey,
    AWS_SESSION_TOKEN: keys.sessionToken,
    AWS_CONFIG_FILE: join(home, "no-config"),
    AWS_SHARED_CREDENTIALS_FILE: join(home, "no-credentials"),
    AWS_EC2_METADATA_DISABLED: "true",
    CDK_DISABLE_CLI_TELEMETRY: "true",
    CDK_DISABLE_VERSION_CHECK: "true",
    CDK_NOTICES: "false",
  };
}
