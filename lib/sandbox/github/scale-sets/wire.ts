import { createHash } from "node:crypto";
import * as z from "zod";
import type { HttpResponse } from "../../../runtime/runtime.ts";
import type { RunnerScope } from "../directory.ts";
import { type Call, parseJson, reply } from "../http.ts";

export const SETS = "/_apis/runtime/runnerscalesets";

export interface ServiceRoute {
  method: "GET" | "POST" | "PATCH" | "DELETE";
  path: string;
  credential: "admin" | "queue";
  purpose?: "register";
  answer(call: ServiceCall): HttpResponse;
}

export interface ServiceCall extends Omit<Call, "body"> {
  method: string;
  headers: Record<string, string>;
  token: string;
  /** Throws unless the token is an admin token. */
  scope(): RunnerScope;
  body: string;
}

export function ok(body: object): HttpResponse {
  return reply(200, JSON.stringify(body));
}

export function listOf(value: readonly unknown[]): HttpResponse {
  return ok({ count: value.length, value });
}

/** As in .NET, `typeName` carries a namespace and an assembly around the name. */
export function exception(status: number, name: string, message: string): HttpResponse {
  const typeName = `GitHub.Actions.Runtime.WebApi.${name}, GitHub.Actions.Runtime.WebApi`;
  return reply(status, JSON.stringify({ message, typeName, typeKey: name, errorCode: 0 }));
}

export function invalid(message: string): HttpResponse {
  return exception(400, "ArgumentException", message);
}

export function withBody<Body>(
  { body }: ServiceCall,
  schema: z.ZodType<Body>,
  answer: (body: Body) => HttpResponse,
): HttpResponse {
  const parsed = schema.safeParse(parseJson(body));
  return parsed.success ? answer(parsed.data) : invalid(z.prettifyError(parsed.error));
}

/** Looks random, and is the same in every run. */
export function uuidOf(seed: string): string {
  const hex = createHash("sha1").update(seed).digest("hex");
  return hex.replace(/^(.{8})(.{4}).(.{3}).(.{3})(.{12}).*/, "$1-$2-4$3-8$4-$5");
}
