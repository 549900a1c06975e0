import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import * as z from "zod";

const POLICY = {
  apiVersion: "audit.k8s.io/v1",
  kind: "Policy",
  omitStages: ["RequestReceived"],
  rules: [{ level: "Metadata", verbs: ["create", "update", "patch", "delete", "deletecollection"] }],
};

const auditEvent = z.object({
  verb: z.string(),
  user: z.object({ groups: z.array(z.string()).default([]) }),
  objectRef: z.object({ resource: z.string(), subresource: z.string().optional() }),
});

export interface WriteLog {
  /** For `startControlPlane`. */
  apiServerFlags: Record<string, string>;
  /** Each write that the group has asked for so far, refused ones too, such as `patch pods/status`. */
  by(group: string): Promise<string[]>;
}

/** Has the API server record who writes what, in its audit log. */
export async function kubernetesWriteLog(directory: string): Promise<WriteLog> {
  const policy = join(directory, "audit-policy.json");
  const log = join(directory, "audit.log");
  await writeFile(policy, JSON.stringify(POLICY));
  return {
    apiServerFlags: { "audit-policy-file": policy, "audit-log-path": log },
    async by(group) {
      const lines = (await readFile(log, "utf8")).split("\n").slice(0, -1);
      return lines
        .map((line) => auditEvent.parse(JSON.parse(line)))
        .filter(({ user }) => user.groups.includes(group))
        .map(({ verb, objectRef: { resource, subresource } }) =>
          subresource ? `${verb} ${resource}/${subresource}` : `${verb} ${resource}`,
        );
    },
  };
}
