import * as z from "zod/mini";
import {
  eventSchema,
  type KubernetesEvent,
  type Node,
  nodeSchema,
  objectSchema,
  type Pod,
  podSchema,
} from "../../core/observed/kubernetes-objects.ts";
import { classifyRefusal } from "../../core/observed/refusal.ts";
import { parseJson } from "../../core/util/json.ts";
import { iso, MINUTE, type Millis, SECOND } from "../../core/util/time.ts";
import { Cached } from "../../runtime/cached.ts";
import { TransientError } from "../../runtime/transient-error.ts";
import { ADMISSION_TIMEOUT, type Call, type KubernetesApi, transientErrorOf } from "./api.ts";
import { Collection } from "./collection.ts";

const fieldManager = "rollcall";
/** The answer lists what was deleted. In this form it holds no Secret's data. */
const METADATA_ONLY = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1";
/** A log comes from the kubelet, which may be slow, and the pod's deletion waits for it. */
const LOG_TIMEOUT = SECOND;
const MOST_LOG_BYTES = 256 * 1024;
/** Nothing depends on Events, and the pool's pass waits for them. */
const EVENTS_TIMEOUT = 3 * SECOND;
const eventsSchema = z.object({ items: z.array(eventSchema) });
const DISCOVERY_LIFE = 5 * MINUTE;
const anything = z.object({});

export type PodCreation = { pod: Pod; refused?: undefined } | { pod?: undefined; refused: string };

export interface DeleteOptions {
  preconditions: { uid?: string; resourceVersion?: string };
  gracePeriodSeconds?: number;
}

/** All that Rollcall does in a cluster. A call that gets no usable answer throws `TransientError`. */
export class Cluster {
  private readonly karpenter: Cached<boolean>;

  constructor(private readonly api: KubernetesApi) {
    this.karpenter = new Cached(
      api.clock,
      () => this.serves("karpenter.sh"),
      (_found, at) => at + DISCOVERY_LIFE,
    );
  }

  /** Whether Karpenter is installed, by itself or as part of Auto Mode. */
  hasKarpenter(): Promise<boolean> {
    return this.karpenter.get();
  }

  /** Refused means that the spec is to blame. A pod of that name is our own earlier attempt. */
  async createPod(namespace: string, name: string, body: object): Promise<PodCreation> {
    const { value, refusal } = await this.api.send(
      {
        route: (api) => api.createNamespacedPod(namespace, {}),
        query: { fieldManager, fieldValidation: "Strict" },
        body,
        timeout: ADMISSION_TIMEOUT,
      },
      podSchema,
    );
    if (!refusal) return { pod: value };
    const { verdict, cause, detail } = classifyRefusal(refusal);
    // Admission runs before the name is checked, so even a refusal may hide an earlier attempt: that very pod
    // may be what fills the quota.
    const mayExist = verdict !== "waiting" || cause === "quota-full";
    const pod = mayExist && (await this.readPod(namespace, name));
    if (pod) return { pod };
    if (verdict === "waiting") throw transientErrorOf(refusal);
    if (verdict === "fault") return { refused: detail };
    throw new TransientError("cluster-unavailable", `pod ${name} existed a moment ago and is gone`);
  }

  readPod(namespace: string, name: string): Promise<Pod | undefined> {
    return this.unless("NotFound", { route: (api) => api.readNamespacedPod(name, namespace) }, podSchema);
  }

  readLog(namespace: string, name: string, container: string, lines: number): Promise<string | undefined> {
    const call: Call = {
      route: (api) => api.readNamespacedPodLog(name, namespace),
      query: { container, limitBytes: MOST_LOG_BYTES, tailLines: lines },
    };
    return this.api.text(call, LOG_TIMEOUT);
  }

  /** A pod has few, since their recorders count repeats in place. */
  async listEvents(namespace: string, name: string, uid: string): Promise<KubernetesEvent[]> {
    const call: Call = {
      route: (api) => api.listNamespacedEvent(namespace),
      query: { fieldSelector: `involvedObject.name=${name},involvedObject.uid=${uid}` },
    };
    const list = parseJson((await this.api.text(call, EVENTS_TIMEOUT)) ?? "", eventsSchema);
    if (!list) throw new TransientError("cluster-unavailable", "its answer could not be read");
    return list.items;
  }

  pods(namespace: string, labelSelector: string): Collection<Pod> {
    const route: Call["route"] = (api) => api.listNamespacedPod(namespace);
    return new Collection(this.api, { route, query: { labelSelector } }, podSchema);
  }

  async listPods(namespace: string, selector: string): Promise<Pod[]> {
    return (await this.pods(namespace, selector).list()).items;
  }

  /** The pod afterwards, or undefined if it is gone. */
  patchPod(namespace: string, name: string, metadata: object): Promise<Pod | undefined> {
    const call: Call = {
      route: (api) => api.patchNamespacedPod(name, namespace, {}),
      body: { metadata },
      contentType: "application/merge-patch+json",
    };
    return this.unless("NotFound", call, podSchema);
  }

  /** Any change to a pod's annotations makes the kubelet try its containers again at once. */
  async touchPod(namespace: string, name: string, now: Millis): Promise<void> {
    await this.patchPod(namespace, name, { annotations: { "rollcall/secret-created": iso(now) } });
  }

  /** False if a precondition failed. */
  async deletePod(namespace: string, name: string, options: DeleteOptions): Promise<boolean> {
    const call: Call = { route: (api) => api.deleteNamespacedPod(name, namespace), body: options };
    const { refusal } = await this.api.send(call, anything);
    if (refusal && refusal.reason !== "NotFound" && refusal.reason !== "Conflict")
      throw transientErrorOf(refusal);
    return refusal?.reason !== "Conflict";
  }

  /** Deletes all that has this label, at once. A Job takes its pods with it. */
  async deleteAll(
    kind: "pods" | "secrets" | "jobs",
    namespace: string,
    labelSelector: string,
  ): Promise<void> {
    const route: Call["route"] = (api, batch) =>
      ({
        pods: () => api.deleteCollectionNamespacedPod(namespace),
        secrets: () => api.deleteCollectionNamespacedSecret(namespace),
        jobs: () => batch.deleteCollectionNamespacedJob(namespace),
      })[kind]();
    const body = { gracePeriodSeconds: 0, propagationPolicy: "Background" };
    await this.unless("NotFound", { route, query: { labelSelector }, body, accept: METADATA_ONLY }, anything);
  }

  /** False if it exists already. */
  async createSecret(namespace: string, body: object, secret: string): Promise<boolean> {
    const route: Call["route"] = (api) => api.createNamespacedSecret(namespace, {});
    const call = { route, query: { fieldManager }, body, secret };
    return (await this.unless("AlreadyExists", call, anything)) !== undefined;
  }

  /** Asks by a dry run of its creation, so that Rollcall needs no right to read Secrets. */
  async hasSecret(namespace: string, body: object): Promise<boolean> {
    const route: Call["route"] = (api) => api.createNamespacedSecret(namespace, {});
    const call = { route, query: { dryRun: "All", fieldManager }, body };
    return (await this.unless("AlreadyExists", call, anything)) === undefined;
  }

  /** The uid of the ConfigMap, which is created if it is missing. */
  async ensureAnchor(namespace: string, name: string, body: object): Promise<string> {
    const read: Call = { route: (api) => api.readNamespacedConfigMap(name, namespace) };
    const create: Call = {
      route: (api) => api.createNamespacedConfigMap(namespace, {}),
      query: { fieldManager },
      body,
    };
    const anchor =
      (await this.unless("NotFound", read, objectSchema)) ??
      (await this.unless("AlreadyExists", create, objectSchema));
    if (!anchor)
      throw new TransientError(
        "cluster-unavailable",
        `ConfigMap ${name} appeared while it was being created`,
      );
    return anchor.metadata.uid;
  }

  /** Any pod that it still owns is left running. */
  async deleteAnchor(namespace: string, name: string): Promise<void> {
    const route: Call["route"] = (api) => api.deleteNamespacedConfigMap(name, namespace);
    await this.unless("NotFound", { route, body: { propagationPolicy: "Orphan" } }, anything);
  }

  readNode(name: string): Promise<Node | undefined> {
    return this.unless("NotFound", { route: (api) => api.readNode(name) }, nodeSchema);
  }

  nodes(): Collection<Node> {
    return new Collection(this.api, { route: (api) => api.listNode() }, nodeSchema);
  }

  async listNodes(): Promise<Node[]> {
    return (await this.nodes().list()).items;
  }

  /** Every signed-in user may ask, unless the cluster's default roles were changed. That must stop no launch. */
  private async serves(group: string): Promise<boolean> {
    const route: Call["route"] = async (api) => {
      const request = await api.getAPIResources();
      request.setUrl(request.getUrl().replace(/\/api\/v1$/, `/apis/${group}`));
      return request;
    };
    const { refusal } = await this.api.send({ route }, anything);
    if (refusal && refusal.status !== 404 && refusal.status !== 403) throw transientErrorOf(refusal);
    return !refusal;
  }

  /** Undefined on the one refusal that is expected. The reason is checked, since a proxy's 404 proves nothing. */
  private async unless<T>(reason: string, call: Call, schema: z.ZodMiniType<T>): Promise<T | undefined> {
    const { value, refusal } = await this.api.send(call, schema);
    if (refusal && refusal.reason !== reason) throw transientErrorOf(refusal);
    return value;
  }
}
