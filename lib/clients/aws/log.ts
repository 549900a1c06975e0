import { Logger } from "@aws-lambda-powertools/logger";
import type { Log } from "../../runtime/runtime.ts";

/** One JSON line for each call, with `service` set to the function's job. */
export function powertoolsLog(service: string): Log {
  const logger = new Logger({ serviceName: service });
  return {
    // Under Powertools' name for it. A container serves one invocation at a time.
    beginInvocation: (id) => logger.appendKeys({ function_request_id: id }),
    info: (message, fields = {}) => logger.info(message, fields),
    warn: (message, fields = {}) => logger.warn(message, fields),
    error: (message, fields = {}) => logger.error(message, fields),
  };
}
