import * as z from "zod";
import type { HttpResponse } from "../../../runtime/runtime.ts";
import { empty } from "../http.ts";
import type { World } from "../world.ts";
import type { OfSet, ScaleSet, SetAnswer } from "./scale-set.ts";
import type { Session } from "./session.ts";
import { setFields } from "./set-routes.ts";
import { type ScaleSets, sessionExpired } from "./sets.ts";
import type { ServiceTokens } from "./sign-in.ts";
import {
  exception,
  invalid,
  listOf,
  ok,
  SETS,
  type ServiceCall,
  type ServiceRoute,
  withBody,
} from "./wire.ts";

const opening = z.object({ ownerName: z.string().min(1) });
const requestIds = z.array(z.int());

type SessionAnswer = (set: ScaleSet, session: Session, call: ServiceCall) => HttpResponse;

export function sessionRoutes(
  { site, quirks }: World,
  sets: ScaleSets,
  tokens: ServiceTokens,
  ofSet: OfSet,
): ServiceRoute[] {
  /** The path names the session or, in a call to the queue, the token does. */
  const ofSession = (answer: SessionAnswer): ServiceRoute["answer"] =>
    ofSet((set, call) => {
      const { session } = set;
      const id = call.params.session ?? tokens.queue.subjectOf(call.token);
      return session && session.id === id ? answer(set, session, call) : sessionExpired();
    });

  const grant: SessionAnswer = (set, session, { token }) => {
    const isBlank = session.tokens !== undefined && quirks.refreshStatistics === "zeros";
    session.tokens = { admin: token, queue: tokens.mintQueue(session.id) };
    session.touch();
    return ok({
      sessionId: session.id,
      ownerName: session.owner,
      runnerScaleSet: setFields(site, set),
      messageQueueUrl: `${site.service}${SETS}/${set.id}/messages?sessionId=${session.id}&api-version=6.0-preview`,
      messageQueueAccessToken: session.tokens.queue,
      statistics: isBlank
        ? Object.fromEntries(Object.keys(set.statistics).map((name) => [name, 0]))
        : set.statistics,
    });
  };

  const open: SetAnswer = (set, call) =>
    withBody(call, opening, ({ ownerName }) =>
      set.session ? conflict(set, set.session) : grant(set, sets.openSession(set, ownerName), call),
    );

  const refresh: SessionAnswer = (set, session, call) => {
    const held = session.tokens;
    const stranger = held?.admin !== call.token && (!held || tokens.queue.accepts(held.queue));
    return stranger && !quirks.resumesSession ? conflict(set, session) : grant(set, session, call);
  };

  const close: SessionAnswer = (set) => {
    sets.closeSession(set);
    return empty(204);
  };

  const poll: SessionAnswer = (set, session, { url, headers }) => {
    if (url.searchParams.get("sessionId") !== session.id)
      return invalid("sessionId must be the token's session.");
    const last = url.searchParams.get("lastMessageId") ?? "0";
    const capacity = headers["x-scalesetmaxcapacity"];
    if (!/^\d+$/.test(last)) return invalid("lastMessageId must be a whole number.");
    if (!/^\d+$/.test(capacity ?? "0")) return invalid("X-ScaleSetMaxCapacity must be a whole number.");
    session.capacity = Number(capacity ?? Infinity);
    set.lastCapacity = session.capacity;
    sets.assignments.fill(set);
    return session.poll(Number(last));
  };

  const acknowledge: SessionAnswer = (set, session, { params }) => {
    session.touch();
    set.queue.acknowledge(Number(params.message));
    return empty(204);
  };

  const acquire: SessionAnswer = (set, session, call) => {
    session.touch();
    return withBody(call, requestIds, (ids) => listOf(sets.assignments.acquire(set, ids)));
  };

  const acquirable: SetAnswer = (set) => {
    if (!quirks.hasAcquirableJobs) return empty(404);
    return set.available.size === 0 ? empty(204) : listOf(sets.assignments.acquirable(set));
  };

  const set = `${SETS}/{set}`;
  return [
    { method: "POST", path: `${set}/sessions`, credential: "admin", answer: ofSet(open) },
    { method: "PATCH", path: `${set}/sessions/{session}`, credential: "admin", answer: ofSession(refresh) },
    { method: "DELETE", path: `${set}/sessions/{session}`, credential: "admin", answer: ofSession(close) },
    { method: "GET", path: `${set}/acquirablejobs`, credential: "admin", answer: ofSet(acquirable) },
    { method: "GET", path: `${set}/messages`, credential: "queue", answer: ofSession(poll) },
    {
      method: "DELETE",
      path: `${set}/messages/{message}`,
      credential: "queue",
      answer: ofSession(acknowledge),
    },
    { method: "POST", path: `${set}/acquirejobs`, credential: "queue", answer: ofSession(acquire) },
  ];
}

function conflict({ settings }: ScaleSet, { owner }: Session): HttpResponse {
  const message = `The runner scale set ${settings.name} already has an active session for owner ${owner}.`;
  return exception(409, "RunnerScaleSetSessionConflictException", message);
}
