import type { FunctionName } from "../../../../infra/bundle.ts";
import type { HttpRequest, HttpResponse } from "../../../../lib/runtime/runtime.ts";
import { accessEntryOf, FUNCTIONS, type Template } from "./cdk.ts";
import { REGION } from "./programs.ts";
import { jsonResponse } from "./recorder.ts";
import { type Keys, verifyToken } from "./token-verifier.ts";

/** EKS's part in authentication: it verifies a token, and gives its role the groups of its access entry. */
export class TokenWebhook {
  /** Each caller that was let in, and each reason for a refusal. */
  readonly admitted = new Set<FunctionName>();
  readonly refusals: string[] = [];
  private readonly groups = new Map<FunctionName, string[]>();

  constructor(
    private readonly cluster: string,
    private readonly keys: Record<FunctionName, Keys>,
  ) {}

  adoptAccessEntries(template: Template): void {
    for (const name of FUNCTIONS) {
      const entry = accessEntryOf(template, name);
      if (entry?.ClusterName === this.cluster) this.groups.set(name, entry.KubernetesGroups);
    }
  }

  handle(request: HttpRequest): HttpResponse {
    const { apiVersion, kind, spec } = JSON.parse(request.body ?? "");
    return jsonResponse(200, { apiVersion, kind, status: this.review(spec.token) });
  }

  private review(token: string): object {
    const verdict = verifyToken(token, {
      cluster: this.cluster,
      region: REGION,
      stsHost: `sts.${REGION}.amazonaws.com`,
      known: Object.values(this.keys),
      now: Date.now(),
    });
    if ("refused" in verdict) return this.refuse(verdict.refused);
    const entry = [...this.groups].find(([name]) => this.keys[name].accessKeyId === verdict.accessKeyId);
    if (!entry) return this.refuse("no access entry");
    const [username, groups] = entry;
    this.admitted.add(username);
    return { authenticated: true, user: { username, groups } };
  }

  private refuse(reason: string): object {
    this.refusals.push(reason);
    return { authenticated: false };
  }
}

/** For the API server's `--authentication-token-webhook-config-file`. */
export function webhookConfig(server: string): string {
  return JSON.stringify({
    apiVersion: "v1",
    kind: "Config",
    clusters: [{ name: "eks", cluster: { server } }],
    users: [{ name: "api-server", user: {} }],
    contexts: [{ name: "eks", context: { cluster: "eks", user: "api-server" } }],
    "current-context": "eks",
  });
}
