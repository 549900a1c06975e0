import http from "node:http";
import https from "node:https";
import { type Millis, SECOND } from "../../core/util/time.ts";
import { IdleConnections } from "../http/idle-connections.ts";

/** The longest that one operation on AWS takes, with its retries and pages. */
export const AWS_DEADLINE: Millis = 5 * SECOND;

/** As the SDK's own agents. */
const AGENT_OPTIONS = { keepAlive: true, maxSockets: 50 };

/** Node calls this for each request, and its types leave it out. */
interface TakesRequests {
  addRequest(request: http.ClientRequest, options: unknown): void;
}

function withoutDeadConnections<Agent extends http.Agent>(agent: Agent): Agent {
  const idle = new IdleConnections(Date);
  idle.watch(agent);
  const add = (agent as Agent & TakesRequests).addRequest.bind(agent);
  const addRequest: TakesRequests["addRequest"] = (request, options) => {
    idle.dropStale();
    idle.dropOthersIfUnanswered(request);
    add(request, options);
  };
  return Object.assign(agent, { addRequest });
}

/**
 * The SDK has no timeouts of its own. This one leaves room for a second attempt before the deadline. Connecting has
 * no shorter one, since on a fraction of a core it would measure the wait for the processor.
 */
export const CLIENT_TIMEOUTS = {
  /** A getter, since a client that is destroyed takes its agents with it. */
  get requestHandler() {
    return {
      requestTimeout: 2 * SECOND,
      throwOnRequestTimeout: true,
      httpAgent: withoutDeadConnections(new http.Agent(AGENT_OPTIONS)),
      httpsAgent: withoutDeadConnections(new https.Agent(AGENT_OPTIONS)),
    };
  },
};

/** The SDK heeds its signal neither between attempts nor while it fetches credentials, hence the race. */
export async function withinDeadline<T>(
  operation: string,
  run: (options: { abortSignal: AbortSignal }) => Promise<T>,
  length: Millis = AWS_DEADLINE,
): Promise<T> {
  const controller = new AbortController();
  let timer: NodeJS.Timeout | undefined;
  const deadline = new Promise<never>((_, reject) => {
    timer = setTimeout(() => {
      reject(new Error(`${operation} got no answer within ${length / SECOND} s`));
      controller.abort();
    }, length);
  });
  try {
    return await Promise.race([run({ abortSignal: controller.signal }), deadline]);
  } finally {
    clearTimeout(timer);
  }
}
