import type { Breakage, CreationRefusal } from "./ground-truth.ts";
import type { Kind, Pod } from "./objects.ts";

export interface Cause {
  reason: string;
  message: string;
  field: string;
}

/** A request that the API server turns down, with the Status that it answers. */
export class Refusal extends Error {
  constructor(
    readonly code: number,
    readonly reason: string,
    message: string,
    readonly details?: object,
  ) {
    super(message);
  }

  get status(): object {
    const { message, reason, details, code } = this;
    return {
      kind: "Status",
      apiVersion: "v1",
      metadata: {},
      status: "Failure",
      message,
      reason,
      details,
      code,
    };
  }
}

export function badRequest(message: string): Refusal {
  return new Refusal(400, "BadRequest", message);
}

/** Something that a real server does and this one does not: never silently ignored. */
export function notSimulated(what: string): Refusal {
  return badRequest(`the sandbox cluster does not simulate ${what}`);
}

export function undecodable(kind: Kind, why: string): Refusal {
  return badRequest(`${kind} in version "v1" cannot be handled as a ${kind}: ${why}`);
}

export function notFound(resource: string, name: string): Refusal {
  return new Refusal(404, "NotFound", `${resource} "${name}" not found`, { name, kind: resource });
}

export function alreadyExists(resource: string, name: string): Refusal {
  return new Refusal(409, "AlreadyExists", `${resource} "${name}" already exists`, { name, kind: resource });
}

export function conflict(resource: string, name: string, why: string): Refusal {
  const message = `Operation cannot be fulfilled on ${resource} "${name}": ${why}`;
  return new Refusal(409, "Conflict", message, { name, kind: resource });
}

export function staleVersion(resource: string, name: string): Refusal {
  const why = "the object has been modified; please apply your changes to the latest version and try again";
  return conflict(resource, name, why);
}

export function invalid(kind: Kind, name: string, causes: Cause[]): Refusal {
  const list = causes.map((cause) => `${cause.field}: ${cause.message}`).join(", ");
  const message = `${kind} "${name}" is invalid: ${causes.length > 1 ? `[${list}]` : list}`;
  return new Refusal(422, "Invalid", message, { name, kind, causes });
}

export function notPermitted(verb: string, resource: string, namespace: string | undefined): Refusal {
  const why = `User "nobody" cannot ${verb} resource "${resource}" in API group "" in the namespace "${namespace}"`;
  return new Refusal(403, "Forbidden", `${resource} is forbidden: ${why}`, { kind: resource });
}

function forbidden({ metadata: { name } }: Pod, why: string): Refusal {
  return new Refusal(403, "Forbidden", `pods "${name}" is forbidden: ${why}`, { name, kind: "pods" });
}

const WEBHOOK_DOWN =
  'failed calling webhook "policy.example.com": failed to call webhook: Post "https://127.0.0.1:5999/?timeout=10s": dial tcp 127.0.0.1:5999: connect: connection refused';

const CREATION_REFUSALS: Partial<Record<Breakage, (pod: Pod) => Refusal>> = {
  refused: (pod) =>
    forbidden(
      pod,
      'violates PodSecurity "baseline:latest": privileged (container "runner" must not set securityContext.privileged=true)',
    ),
  quota: (pod) =>
    forbidden(
      pod,
      "exceeded quota: q, requested: requests.cpu=1, used: requests.cpu=0, limited: requests.cpu=500m",
    ),
  "quota-needs-limits": (pod) => forbidden(pod, "failed quota: q: must specify limits.memory for: runner"),
  "quota-race": () => staleVersion("resourcequotas", "q"),
  "service-account-missing": (pod) => {
    const account = pod.spec.serviceAccountName;
    const why = `${pod.metadata.namespace}/${account}: serviceaccount "${account}" not found`;
    return forbidden(pod, `error looking up service account ${why}`);
  },
  "priority-class-missing": (pod) =>
    forbidden(pod, `no PriorityClass with name ${pod.spec.priorityClassName ?? "none"} was found`),
  "rbac-denied": ({ metadata }) => notPermitted("create", "pods", metadata.namespace),
  "admission-webhook-down": () =>
    new Refusal(500, "InternalError", `Internal error occurred: ${WEBHOOK_DOWN}`, {
      causes: [{ message: WEBHOOK_DOWN }],
    }),
} satisfies Record<CreationRefusal, (pod: Pod) => Refusal>;

export function refuseIfBroken(pod: Pod, breakages: Iterable<Breakage>): void {
  for (const how of breakages) {
    const refusal = CREATION_REFUSALS[how]?.(pod);
    if (refusal) throw refusal;
  }
}
