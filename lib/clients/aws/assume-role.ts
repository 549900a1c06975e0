import { AssumeRoleCommand, STSClient, type STSClientConfig } from "@aws-sdk/client-sts";
import { messageOf } from "../../runtime/transient-error.ts";
import type { TokenRequest } from "./eks-token.ts";
import { CLIENT_TIMEOUTS, withinDeadline } from "./timeouts.ts";

/** The shortest that STS gives, and longer than a cluster token is kept. */
const SESSION_SECONDS = 900;

/** Asks the function's own region, which a VPC endpoint can serve. The credentials are good in any region. */
export async function assumeRole(
  roleArn: string,
  config: Pick<STSClientConfig, "region" | "credentials">,
): Promise<TokenRequest["credentials"]> {
  const client = new STSClient({ ...CLIENT_TIMEOUTS, ...config });
  const command = new AssumeRoleCommand({
    RoleArn: roleArn,
    RoleSessionName: "rollcall",
    DurationSeconds: SESSION_SECONDS,
  });
  try {
    const { Credentials } = await withinDeadline("STS AssumeRole", (options) =>
      client.send(command, options),
    );
    const { AccessKeyId, SecretAccessKey, SessionToken, Expiration } = Credentials ?? {};
    if (!AccessKeyId || !SecretAccessKey) throw new Error("STS gave no credentials");
    return {
      accessKeyId: AccessKeyId,
      secretAccessKey: SecretAccessKey,
      sessionToken: SessionToken,
      expiration: Expiration,
    };
  } catch (error) {
    throw new Error(`The role ${roleArn} could not be assumed: ${messageOf(error)}`);
  } finally {
    client.destroy();
  }
}
