import * as z from "zod";
import { textOrToken } from "./tokens.ts";
import { section } from "./values.ts";

const NAME = /^[A-Za-z0-9][\w-]{0,99}$/;
const NOT_A_NAME = "must be an EKS cluster's name (A-Z, a-z, 0-9, '-', '_'), not its ARN or URL.";

export const clusterName = textOrToken(NAME, NOT_A_NAME);

export const clusters = z.record(
  z.string().regex(NAME, NOT_A_NAME),
  section(
    z.strictObject({
      name: clusterName.optional().describe("Its name in EKS, if that differs from the key."),
      region: textOrToken(/^[a-z]{2,4}(-[a-z]+)+-\d$/, "must be a region such as eu-west-1.")
        .optional()
        .describe("Its region. The stack's if unset."),
      roleArn: textOrToken(/^arn:aws[\w-]*:iam::\d{12}:role\/[\w+=,.@/-]+$/, "must be an IAM role's ARN.")
        .optional()
        .describe("A role in the cluster's account, which the functions assume to reach it."),
    }),
  ),
);
