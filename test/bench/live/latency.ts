import type { Millis } from "../../../lib/core/util/time.ts";

/** A round trip, to the REST API and the Actions service alike. */
export const GITHUB: Millis = 150;
/** What a webhook takes, and the answer to a held poll. */
export const GITHUB_ONE_WAY: Millis = GITHUB / 2;
/** A round trip to DynamoDB, and to any other AWS service. */
export const AWS: Millis = 5;
/** From a message's reaching SQS to the invocation. */
export const QUEUE_TO_FUNCTION: Millis = 30;
