import { SECOND } from "../../core/util/time.ts";
import type { HttpRequest, HttpResponse } from "../../runtime/runtime.ts";
import type { HeldResponse } from "../held.ts";
import type { StreamedResponse } from "../streams.ts";
import { Access, REVIEW_PATH } from "./access.ts";
import { BUDGETS_PATH, Budgets } from "./budgets.ts";
import { Events } from "./events.ts";
import { Listings, selection } from "./listings.ts";
import { containerLog } from "./logs.ts";
import type { Kind } from "./objects.ts";
import { notFound, notSimulated, Refusal } from "./refusals.ts";
import type { ClusterState } from "./state.ts";
import { Watches } from "./watches.ts";
import { type Call, create, patch, remove } from "./writes.ts";

const PATH = /^\/api\/v1(?:\/namespaces\/(?<namespace>[^/]+))?\/(?<resource>[a-z]+)(?:\/(?<name>[^/]+))?$/;

const POD_LOG = /^\/api\/v1\/namespaces\/(?<namespace>[^/]+)\/pods\/(?<name>[^/]+)\/log$/;

const JOBS = /^\/apis\/batch\/v1\/namespaces\/[^/]+\/jobs$/;

const PODS = /\/pods(\?|$)/;
const SLOW_ADMISSION = 20 * SECOND;

const JSON_HEADERS = { "content-type": "application/json" };

/** The methods that each resource takes on its collection, and on one object. */
const RESOURCES = new Map<string, { kind: Kind; collection: string[]; object: string[] }>([
  ["pods", { kind: "Pod", collection: ["GET", "POST", "DELETE"], object: ["GET", "PATCH", "DELETE"] }],
  ["secrets", { kind: "Secret", collection: ["POST", "DELETE"], object: ["GET"] }],
  ["configmaps", { kind: "ConfigMap", collection: ["POST"], object: ["GET", "DELETE"] }],
  ["nodes", { kind: "Node", collection: ["GET"], object: ["GET"] }],
]);

/** Authenticates, counts and routes requests. It knows nothing of kubelets. */
export class ApiServer {
  readonly watches: Watches;
  readonly access: Access;
  readonly budgets = new Budgets();
  private readonly events: Events;
  private readonly listings: Listings;
  private readonly outages = new Set<symbol>();
  private readonly slowdowns = new Set<symbol>();
  private rotations = 0;

  constructor(private readonly state: ClusterState) {
    this.access = new Access(state.options.namespaces);
    this.events = new Events(state);
    this.listings = new Listings(state);
    this.watches = new Watches(state, () => this.outages.size === 0);
  }

  get token(): string {
    return `sandbox-cluster${this.state.options.ordinal || ""}-token-${this.rotations}`;
  }

  rotateToken(): void {
    this.rotations += 1;
  }

  outage(): () => void {
    const outage = Symbol("outage");
    this.outages.add(outage);
    this.watches.drop();
    return () => this.outages.delete(outage);
  }

  slowAdmission(): () => void {
    const slowdown = Symbol("slow admission");
    this.slowdowns.add(slowdown);
    return () => this.slowdowns.delete(slowdown);
  }

  handle(request: HttpRequest): StreamedResponse | undefined {
    this.state.counters.requests += 1;
    if (this.outages.size > 0) return undefined;
    const slow = this.slowdowns.size > 0 && request.method === "POST" && PODS.test(request.url);
    return slow ? this.admitSlowly(request) : this.answer(request);
  }

  /** A client that hangs up cancels its request, and no pod is made. */
  private admitSlowly(request: HttpRequest): HeldResponse {
    return {
      ...json(504, new Refusal(504, "Timeout", "request did not complete in time").status),
      hold: (respond) => this.state.after(SLOW_ADMISSION, () => respond(this.answer(request))),
    };
  }

  private answer(request: HttpRequest): StreamedResponse {
    try {
      return this.route(request);
    } catch (error) {
      if (error instanceof Refusal) return json(error.code, error.status);
      throw error;
    }
  }

  private route({ method, url, headers, body }: HttpRequest): StreamedResponse {
    if (headers.authorization !== `Bearer ${this.token}` || !this.access.hasEntry)
      throw new Refusal(401, "Unauthorized", "Unauthorized");
    const { pathname, searchParams: query } = new URL(url);
    const review = method === "POST" && REVIEW_PATH.exec(pathname);
    if (review) return json(201, this.access.review(review.groups?.namespace, body));
    // The simulated hooks make no Jobs, so there is never one to delete.
    if (method === "DELETE" && JOBS.test(pathname)) return json(200, { items: [] });
    const budgetsOf = method === "GET" && BUDGETS_PATH.exec(pathname)?.groups?.namespace;
    if (budgetsOf) {
      this.access.require("list", "poddisruptionbudgets", budgetsOf);
      return json(200, { items: this.budgets.list(budgetsOf) });
    }
    if (method === "GET" && pathname === "/apis/karpenter.sh") {
      if (!this.state.karpenter) throw new Refusal(404, "NotFound", "404 page not found");
      return json(200, { kind: "APIGroup", name: "karpenter.sh" });
    }
    const logOf = method === "GET" && POD_LOG.exec(pathname)?.groups;
    if (logOf) {
      this.access.require("get", "pods/log", logOf.namespace);
      return containerLog(this.state, logOf.namespace ?? "", logOf.name ?? "", query);
    }
    const { namespace, resource = "", name } = PATH.exec(pathname)?.groups ?? {};
    if (method === "GET" && resource === "events" && namespace && !name) {
      this.access.require("list", resource, namespace);
      return json(200, this.events.list(namespace, query));
    }
    const served = RESOURCES.get(resource);
    // Not a 404, which a client would take as proof that an object is gone.
    if (
      !served?.[name ? "object" : "collection"].includes(method) ||
      (served.kind === "Node") !== !namespace
    ) {
      throw notSimulated(`${method} ${pathname}`);
    }
    this.access.require(verbOf(method, name), resource, namespace);
    const { kind } = served;
    const dryRun = query.get("dryRun") === "All";
    if (method !== "GET" && !dryRun) this.state.counters.writes += 1;
    const contentType = headers["content-type"] ?? "";
    const call: Call = { kind, resource, namespace, query, contentType, body, dryRun };
    if (!name && method === "DELETE") return this.removeAll(call);
    if (!name) return method === "GET" ? this.collection(call) : json(201, create(this.state, call));
    const object = this.state.store.get(kind, namespace, name);
    if (!object) throw notFound(resource, name);
    if (method === "GET") return json(200, object);
    return json(200, (method === "PATCH" ? patch : remove)(this.state, call, object));
  }

  private removeAll(call: Call): HttpResponse {
    const selected = this.state.store.all(call.kind).filter(selection(call.namespace, call.query));
    for (const object of selected) remove(this.state, call, object);
    return json(200, { items: selected.map(({ metadata }) => ({ metadata })) });
  }

  private collection({ kind, namespace, query }: Call): StreamedResponse {
    if (!["true", "1"].includes(query.get("watch") ?? "")) {
      return { status: 200, headers: { ...JSON_HEADERS }, body: this.listings.list(kind, namespace, query) };
    }
    return {
      status: 200,
      headers: { ...JSON_HEADERS },
      body: "",
      feed: this.watches.feed(kind, namespace, query),
    };
  }
}

function verbOf(method: string, name: string | undefined): string {
  if (name) return method.toLowerCase();
  if (method === "DELETE") return "deletecollection";
  return method === "POST" ? "create" : "list";
}

function json(status: number, body: object): HttpResponse {
  return { status, headers: { ...JSON_HEADERS }, body: JSON.stringify(body) };
}
