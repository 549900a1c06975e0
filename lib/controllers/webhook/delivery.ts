import { createHmac, timingSafeEqual } from "node:crypto";
import { MINUTE, SECOND } from "../../core/util/time.ts";
import { Cached } from "../../runtime/cached.ts";
import type { Log, Runtime } from "../../runtime/runtime.ts";
import { messageOf } from "../../runtime/transient-error.ts";
import type { Middleware } from "../middleware.ts";

/** Several times the largest event that an App is sent in practice, and under Lambda's own 6 MB. */
export const MOST_BODY_BYTES = 4 * 1024 * 1024;
const SECRET_LIFE = 5 * MINUTE;
/** A wrong signature may mean a rotated secret, but strangers must not be able to make us read it at will. */
const SECRET_REREAD = 10 * SECOND;

/** The fields of a function URL's event that matter here. Header names come in lower case. */
export interface Delivery {
  headers?: Record<string, string | undefined>;
  body?: string;
  isBase64Encoded?: boolean;
}

export interface Receipt {
  statusCode: number;
  headers: Record<string, string>;
  body: string;
}

export function receipt(statusCode: number, message: string): Receipt {
  return { statusCode, headers: { "content-type": "text/plain; charset=utf-8" }, body: `${message}\n` };
}

/** Over the bytes as they came: text would not survive a body that is not UTF-8. */
function matches(secret: string | undefined, body: Buffer, signature: string): boolean {
  if (!secret) return false;
  const expected = Buffer.from(`sha256=${createHmac("sha256", secret).update(body).digest("hex")}`);
  const given = Buffer.from(signature);
  return given.length === expected.length && timingSafeEqual(given, expected);
}

/** Lets through only what GitHub signed, with its body as text. */
export function requireSignature({
  clock,
  secrets,
}: Pick<Runtime, "clock" | "secrets">): Middleware<Delivery, Receipt> {
  const secret = new Cached(
    clock,
    () => secrets.read("webhook"),
    (_, loadedAt) => loadedAt + SECRET_LIFE,
  );
  return {
    before: async (request) => {
      const { headers, body = "", isBase64Encoded } = request.event;
      const bytes = Buffer.from(body, isBase64Encoded ? "base64" : "utf8");
      if (bytes.length > MOST_BODY_BYTES) return receipt(413, `The body is over ${MOST_BODY_BYTES} bytes.`);
      const signature = headers?.["x-hub-signature-256"];
      const signed =
        signature !== undefined &&
        (matches(await secret.get(), bytes, signature) ||
          (secret.discardIfOlderThan(clock.now() - SECRET_REREAD) &&
            matches(await secret.get(), bytes, signature)));
      if (!signed) return receipt(401, "The signature is missing or wrong, or no webhook secret is set.");
      request.event = { headers, body: bytes.toString() };
      return undefined;
    },
  };
}

/** GitHub keeps a delivery that was answered 5xx among its failed ones, from where it is recovered. */
export function answerErrors(log: Log): Middleware<Delivery, Receipt> {
  return {
    onError: (request) => {
      log.error(`A delivery could not be recorded: ${messageOf(request.error)}`, { error: request.error });
      request.response = receipt(503, "The delivery could not be recorded.");
    },
  };
}
