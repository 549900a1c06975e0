import { isDeepStrictEqual } from "node:util";
import { newPod, newSecret } from "./defaults.ts";
import { orphanDependents } from "./garbage-collector.ts";
import type { ApiObject, Kind, Metadata } from "./objects.ts";
import {
  alreadyExists,
  badRequest,
  conflict,
  invalid,
  notSimulated,
  Refusal,
  refuseIfBroken,
  staleVersion,
} from "./refusals.ts";
import { configMapBody, decode, deleteBody, patchBody, podBody, secretBody } from "./request-bodies.ts";
import type { ClusterState } from "./state.ts";
import { invalidValue, validate } from "./validation.ts";

/** An authenticated request for a resource that exists. */
export interface Call {
  kind: Kind;
  resource: string;
  namespace: string | undefined;
  query: URLSearchParams;
  contentType: string;
  body: string | undefined;
  dryRun: boolean;
}

const MERGE_PATCH = /^application\/(strategic-)?merge-patch\+json/;

/** Admission comes before storage: a full quota refuses even a pod that is already there. */
export function create(state: ClusterState, call: Call): ApiObject {
  const { kind, resource, namespace = "" } = call;
  const object = decodeNew(state, call);
  const existing = state.store.get(kind, namespace, object.metadata.name);
  if (existing) noteTarget(state, call, existing);
  validate(object);
  if (object.kind === "Pod") refuseIfBroken(object, state.breakages.affecting(object).keys());
  if (existing) throw alreadyExists(resource, object.metadata.name);
  return call.dryRun ? object : state.store.put(object);
}

export function patch(state: ClusterState, call: Call, object: ApiObject): ApiObject {
  noteTarget(state, call, object);
  if (!MERGE_PATCH.test(call.contentType)) {
    throw new Refusal(415, "UnsupportedMediaType", "the body of the request must be a merge patch");
  }
  const { name, uid, resourceVersion, labels, annotations } = object.metadata;
  const changes = decode(call.kind, patchBody, call.body).metadata;
  if (changes.resourceVersion && changes.resourceVersion !== resourceVersion)
    throw staleVersion(call.resource, name);
  if (changes.uid && changes.uid !== uid) {
    throw invalid(call.kind, name, [invalidValue("metadata.uid", changes.uid, "field is immutable")]);
  }
  const before = { labels, annotations };
  const after = {
    labels: merge(labels, changes.labels),
    annotations: merge(annotations, changes.annotations),
  };
  const patched = { ...object, metadata: { ...object.metadata, ...after } };
  validate(patched);
  return call.dryRun || isDeepStrictEqual(before, after) ? patched : state.store.put(patched);
}

export function remove(state: ClusterState, call: Call, object: ApiObject): object {
  noteTarget(state, call, object);
  const { name, uid, resourceVersion } = object.metadata;
  const { preconditions, gracePeriodSeconds, propagationPolicy, dryRun } = deleteOptions(call);
  if (propagationPolicy && propagationPolicy !== "Background" && propagationPolicy !== "Orphan")
    throw notSimulated(`${propagationPolicy} deletion`);
  for (const [field, wanted, actual] of [
    ["UID", preconditions?.uid, uid],
    ["ResourceVersion", preconditions?.resourceVersion, resourceVersion],
  ]) {
    if (wanted === undefined || wanted === actual) continue;
    const why = `the ${field} in the precondition (${wanted}) does not match the ${field} in record (${actual})`;
    throw conflict(call.kind, name, why);
  }
  if (dryRun?.length) return object;
  if (propagationPolicy === "Orphan") orphanDependents(state, object);
  if (object.kind === "Pod") return state.deletePodOnRequest(state.recordOf(object), gracePeriodSeconds);
  state.store.remove(object);
  const details = { name, kind: call.resource, uid };
  return { kind: "Status", apiVersion: "v1", metadata: {}, status: "Success", details };
}

/** As on a real server, a body makes the query count for nothing. */
function deleteOptions({ kind, body, query }: Call): ReturnType<typeof deleteBody.parse> {
  const grace = query.get("gracePeriodSeconds");
  const fromQuery = {
    gracePeriodSeconds: grace === null ? undefined : Number(grace),
    propagationPolicy: query.get("propagationPolicy") ?? undefined,
    dryRun: query.getAll("dryRun"),
  };
  return decode(kind, deleteBody, body || JSON.stringify(fromQuery));
}

function decodeNew(state: ClusterState, { kind, namespace, body }: Call): ApiObject {
  const complete = (given: Omit<Metadata, "uid">): Metadata => {
    if (given.namespace && given.namespace !== namespace) {
      throw badRequest(
        "the namespace of the provided object does not match the namespace sent on the request",
      );
    }
    return { ...given, namespace, ...state.identity() };
  };
  if (kind === "Pod") {
    const { metadata, spec } = decode(kind, podBody, body);
    return newPod(complete(metadata), spec);
  }
  if (kind === "Secret") {
    const secret = decode(kind, secretBody, body);
    return newSecret(complete(secret.metadata), secret);
  }
  const configMap = decode(kind, configMapBody, body);
  return { ...configMap, kind: "ConfigMap", apiVersion: "v1", metadata: complete(configMap.metadata) };
}

function noteTarget(state: ClusterState, call: Call, object: ApiObject): void {
  if (!call.dryRun && state.isForeign(object)) state.counters.foreignWrites += 1;
}

function merge(
  current: Record<string, string> | undefined,
  changes: Record<string, string | null> | undefined,
): Record<string, string> | undefined {
  const kept = Object.entries({ ...current, ...changes }).filter(
    (entry): entry is [string, string] => entry[1] !== null,
  );
  return kept.length > 0 ? Object.fromEntries(kept) : undefined;
}
