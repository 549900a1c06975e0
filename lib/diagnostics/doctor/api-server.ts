import { AuthorizationV1ApiRequestFactory } from "@kubernetes/client-node/dist/gen/apis/AuthorizationV1Api.js";
import { PolicyV1ApiRequestFactory } from "@kubernetes/client-node/dist/gen/apis/PolicyV1Api.js";
import { createConfiguration } from "@kubernetes/client-node/dist/gen/configuration.js";
import { ServerConfiguration } from "@kubernetes/client-node/dist/gen/servers.js";
import * as z from "zod/mini";
import {
  ADMISSION_TIMEOUT,
  type Call,
  KubernetesApi,
  transientErrorOf,
} from "../../clients/kubernetes/api.ts";
import { selectorSchema } from "../../clients/kubernetes/label-selector.ts";
import type { Refusal } from "../../core/observed/refusal.ts";
import type { ClusterAccess } from "../../runtime/runtime.ts";
import { messageOf, TransientError } from "../../runtime/transient-error.ts";
import type { Inspector } from "../inspector.ts";

const reviewSchema = z.object({ status: z.object({ allowed: z.boolean() }) });
const budgetSchema = z.object({
  metadata: z.object({ name: z.string() }),
  spec: z.object({ selector: z.nullish(selectorSchema) }),
  status: z.optional(z.object({ disruptionsAllowed: z.optional(z.number()) })),
});

export type ListedBudget = z.infer<typeof budgetSchema>;

export interface Right {
  verb: string;
  group: string;
  /** Such as `pods` or `pods/log`. */
  resource: string;
  namespace?: string;
  /** The service account that needs it. Rollcall itself when absent. */
  account?: string;
}

/** Questions to an API server that store nothing. One that gets no usable answer throws `TransientError`. */
export class ApiServer {
  private readonly api: KubernetesApi;
  private readonly reviews: AuthorizationV1ApiRequestFactory;
  private readonly policy: PolicyV1ApiRequestFactory;

  static async of({ runtime }: Inspector, cluster: string): Promise<ApiServer> {
    const access = await runtime.clusters.access(cluster).catch((error: unknown) => {
      throw new TransientError("cluster-unavailable", messageOf(error));
    });
    return new ApiServer(runtime, cluster, access);
  }

  private constructor(
    { clock, transport }: Inspector["runtime"],
    cluster: string,
    readonly access: ClusterAccess,
  ) {
    this.api = new KubernetesApi({ clock, transport, clusters: { access: async () => access } }, cluster);
    const baseServer = new ServerConfiguration(access.server, {});
    const configuration = createConfiguration({ baseServer });
    this.reviews = new AuthorizationV1ApiRequestFactory(configuration);
    this.policy = new PolicyV1ApiRequestFactory(configuration);
  }

  async allows({ verb, group, resource: path, namespace = "", account }: Right): Promise<boolean> {
    const [resource, subresource] = path.split("/");
    const resourceAttributes = { verb, group, resource, subresource, namespace };
    const unsent = { spec: {} };
    const call: Call = account
      ? {
          route: () => this.reviews.createNamespacedLocalSubjectAccessReview(namespace, unsent),
          body: { spec: { resourceAttributes, ...identityOf(namespace, account) } },
        }
      : {
          route: () => this.reviews.createSelfSubjectAccessReview(unsent),
          body: { spec: { resourceAttributes } },
        };
    const { value, refusal } = await this.api.send(call, reviewSchema);
    if (refusal) throw transientErrorOf(refusal);
    return value.status.allowed;
  }

  /** Undefined without the right to list them. */
  async disruptionBudgets(namespace: string): Promise<ListedBudget[] | undefined> {
    const route: Call["route"] = () => this.policy.listNamespacedPodDisruptionBudget(namespace);
    const { value, refusal } = await this.api.send({ route }, z.object({ items: z.array(budgetSchema) }));
    if (refusal && refusal.status !== 403) throw transientErrorOf(refusal);
    return value?.items;
  }

  /** Validation and admission, as for a real pod. Undefined if it would be created. */
  async dryRunPod(namespace: string, body: object): Promise<Refusal | undefined> {
    const call: Call = {
      route: (api) => api.createNamespacedPod(namespace, {}),
      query: { dryRun: "All", fieldManager: "rollcall", fieldValidation: "Strict" },
      body,
      timeout: ADMISSION_TIMEOUT,
    };
    return (await this.api.send(call, z.object({}))).refusal;
  }
}

function identityOf(namespace: string, account: string): object {
  return {
    user: `system:serviceaccount:${namespace}:${account}`,
    groups: ["system:serviceaccounts", `system:serviceaccounts:${namespace}`, "system:authenticated"],
  };
}
