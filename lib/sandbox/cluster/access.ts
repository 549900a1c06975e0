import * as z from "zod/mini";
import { parseJson } from "../../core/util/json.ts";
import { badRequest, notPermitted } from "./refusals.ts";

export const REVIEW_PATH =
  /^\/apis\/authorization\.k8s\.io\/v1\/(?:selfsubjectaccessreviews|namespaces\/(?<namespace>[^/]+)\/localsubjectaccessreviews)$/;

const reviewSchema = z.object({
  spec: z.object({
    user: z.optional(z.string()),
    resourceAttributes: z.object({
      verb: z.string(),
      resource: z.string(),
      subresource: z.optional(z.string()),
      namespace: z.optional(z.string()),
    }),
  }),
});

export interface Revocation {
  verb: string;
  /** Such as `pods` or `pods/log`. */
  resource: string;
  /** Takes it from the runners' service accounts, and not from Rollcall. */
  fromRunners?: boolean;
}

/** Every right is held in the cluster's namespaces, until it is revoked. */
export class Access {
  /** As EKS describes the cluster. */
  authenticationMode = "API";
  /** Without one, no token is accepted. */
  hasEntry = true;
  private readonly revoked = new Set<Revocation>();

  constructor(private readonly namespaces: readonly string[]) {}

  /** Returns the function that grants it again. */
  revoke(right: Revocation): () => void {
    this.revoked.add(right);
    return () => void this.revoked.delete(right);
  }

  /** Rights are granted within each namespace, so one that is missing answers 403 and never 404. */
  require(verb: string, resource: string, namespace: string | undefined): void {
    if (!this.allows({ verb, resource }, namespace)) throw notPermitted(verb, resource, namespace);
  }

  /** Answers an access review: of the caller's own rights or, within a namespace, of a service account's. */
  review(within: string | undefined, body = ""): object {
    if (within) this.require("create", "localsubjectaccessreviews", within);
    const spec = parseJson(body, reviewSchema)?.spec;
    if (!spec) throw badRequest("the access review has no resourceAttributes");
    const { verb, resource, subresource, namespace } = spec.resourceAttributes;
    const right = {
      verb,
      resource: subresource ? `${resource}/${subresource}` : resource,
      fromRunners: !!spec.user,
    };
    return { spec, status: { allowed: this.allows(right, namespace) } };
  }

  private allows({ verb, resource, fromRunners }: Revocation, namespace: string | undefined): boolean {
    if (namespace && !this.namespaces.includes(namespace)) return false;
    return ![...this.revoked].some(
      (each) => each.verb === verb && each.resource === resource && !each.fromRunners === !fromRunners,
    );
  }
}
