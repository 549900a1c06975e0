import * as z from "zod";
import { flag, section } from "./values.ts";

const mapping = z.record(z.string(), z.unknown());

export const containerModeFields = {
  containerMode: z
    .enum(["dind", "kubernetes", "kubernetes-novolume"])
    .optional()
    .describe(
      "How jobs [run containers](containers.md): `dind`, `kubernetes` or `kubernetes-novolume`. They cannot if unset.",
    ),
  dind: section(
    z.strictObject({
      image: z.string().min(1).optional().describe("Docker's image. `docker:dind` if unset."),
      args: z.array(z.string()).optional().describe("More arguments for `dockerd`, such as `--mtu=1400`."),
      resources: mapping.optional().describe("Its requests and limits."),
    }),
  )
    .optional()
    .describe("Changes to the Docker sidecar of `dind`."),
  workVolumeClaim: mapping
    .optional()
    .describe("The spec of each runner's work volume claim, in `kubernetes` mode."),
  additionalRoleRules: z
    .array(mapping)
    .optional()
    .describe("More RBAC rules for the runner's service account, in the `kubernetes` modes."),
  sharesNamespace: flag
    .default(false)
    .describe(
      "Lets a pool in a `kubernetes` mode share its namespace with others, whose Secrets its jobs can read.",
    ),
};
