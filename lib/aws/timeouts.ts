import { type Millis, SECOND } from "../core/time.ts";

/** The longest that one operation on AWS takes, with its retries and pages. */
export const AWS_DEADLINE: Millis = 5 * SECOND;

/** The SDK has no timeouts of its own. These leave room for a second attempt before the deadline. */
export const CLIENT_TIMEOUTS = {
  requestHandler: { connectionTimeout: SECOND, requestTimeout: 2 * SECOND, throwOnRequestTimeout: true },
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
