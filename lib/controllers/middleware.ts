import middy from "@middy/core";
import type { Context } from "aws-lambda";
import type { Log } from "../runtime/runtime.ts";
import { messageOf } from "../runtime/transient-error.ts";

export type Invocation = Pick<Context, "awsRequestId" | "getRemainingTimeInMillis">;

export type Handler<Event, Result> = (event: Event, context: Invocation) => Promise<Result>;

export type Middleware<Event, Result> = middy.MiddlewareObj<Event, Result>;

/** A handler inside its middlewares. Any error that they leave unanswered is logged and fails the invocation. */
export function chain<Event, Result>(
  log: Log,
  handler: Handler<Event, Result>,
  middlewares: Middleware<Event, Result>[] = [],
): Handler<Event, Result> {
  const logErrors: Middleware<Event, Result> = {
    onError: ({ error, response }) => {
      if (response === undefined) log.error(`The invocation failed: ${messageOf(error)}`, { error });
    },
  };
  // Handlers watch their own time. Middy's timer would run on the wall clock, not the runtime's.
  const chained = middy<Event, Result>(handler, { timeoutEarlyInMillis: 0 }).use([logErrors, ...middlewares]);
  return (event, context) => {
    log.beginInvocation?.(context.awsRequestId);
    return chained(event, context as Context);
  };
}
