import { memoised } from "../../core/util/memoised.ts";
import { MINUTE, type Millis } from "../../core/util/time.ts";
import type { ApiObject, Kind } from "./objects.ts";
import { badRequest, notSimulated, Refusal } from "./refusals.ts";
import type { ClusterState } from "./state.ts";
import { isLabelKey, isLabelValue } from "./validation.ts";

const TOKEN_LIFETIME = 5 * MINUTE;

interface Snapshot {
  takenAt: Millis;
  resourceVersion: string;
  rest: ApiObject[];
}

/** The items of a real list do not say what they are. Most are listed many times between two changes. */
const itemText = memoised(({ kind: _kind, apiVersion: _version, ...item }: ApiObject) =>
  JSON.stringify(item),
);

/** Answers lists in JSON, page by page. */
export class Listings {
  private readonly snapshots = new Map<string, Snapshot>();
  private issued = 0;

  constructor(private readonly state: ClusterState) {}

  list(kind: Kind, namespace: string | undefined, query: URLSearchParams): string {
    const selects = selection(namespace, query);
    this.forgetExpired();
    const token = query.get("continue");
    const snapshot = token ? this.resume(token) : this.take(kind, selects);
    const size = pageSize(query);
    const rest = snapshot.rest.slice(size);
    const metadata = JSON.stringify({
      resourceVersion: snapshot.resourceVersion,
      continue: rest.length > 0 ? this.keep({ ...snapshot, rest }) : undefined,
    });
    const items = snapshot.rest.slice(0, size).map(itemText).join(",");
    return `{"kind":"${kind}List","apiVersion":"v1","metadata":${metadata},"items":[${items}]}`;
  }

  private take(kind: Kind, selects: Selection): Snapshot {
    const rest = this.state.store
      .all(kind)
      .filter(selects)
      .sort((a, b) => (a.metadata.name < b.metadata.name ? -1 : 1));
    return { takenAt: this.state.now(), resourceVersion: this.state.store.resourceVersion, rest };
  }

  private keep(snapshot: Snapshot): string {
    this.issued += 1;
    const token = `page-${this.issued}`;
    this.snapshots.set(token, snapshot);
    return token;
  }

  private resume(token: string): Snapshot {
    const snapshot = this.snapshots.get(token);
    if (snapshot) return snapshot;
    if (!/^page-\d+$/.test(token)) throw badRequest("continue key is not valid");
    const message = "The provided continue parameter is too old to display a consistent list result.";
    throw new Refusal(410, "Expired", message);
  }

  private forgetExpired(): void {
    for (const [token, { takenAt }] of this.snapshots) {
      if (this.state.now() - takenAt >= TOKEN_LIFETIME) this.snapshots.delete(token);
    }
  }
}

export type Selection = (object: ApiObject) => boolean;

export function selection(namespace: string | undefined, query: URLSearchParams): Selection {
  if (query.get("fieldSelector")) throw notSimulated("field selectors");
  const selector = query.get("labelSelector");
  const requirements = selector ? selector.split(",").map(parseRequirement) : [];
  return ({ metadata }) =>
    metadata.namespace === namespace && requirements.every((holds) => holds(metadata.labels ?? {}));
}

/** The API reads an absent number as 0. */
export function wholeNumber(query: URLSearchParams, name: string): number {
  const text = query.get(name) || "0";
  if (!/^\d+$/.test(text)) throw badRequest(`${name} must be a whole number, not ${JSON.stringify(text)}`);
  return Number(text);
}

function pageSize(query: URLSearchParams): number {
  const limit = wholeNumber(query, "limit");
  // The watch cache, which serves version 0, ignores the limit.
  const unlimited = limit === 0 || query.get("resourceVersion") === "0";
  return unlimited ? Number.POSITIVE_INFINITY : limit;
}

function parseRequirement(text: string): (labels: Record<string, string>) => boolean {
  if (text.includes("(")) throw notSimulated("set-based label selectors");
  const [key = "", operator, value = "", ...extra] = text.split(/(!=|==?)/).map((part) => part.trim());
  if (!isLabelKey(key) || !isLabelValue(value) || extra.length > 0) {
    throw badRequest(`unable to parse requirement: ${JSON.stringify(text)}`);
  }
  if (!operator) return (labels) => Object.hasOwn(labels, key);
  return (labels) => (labels[key] === value) !== (operator === "!=");
}
