import { randomBytes, timingSafeEqual } from "node:crypto";
import { join } from "node:path";
import * as z from "zod/mini";
import { parseJson } from "../../core/util/json.ts";
import type { Backplane, Control } from "../../runtime/backplane.ts";
import { CALLS, CONTROL_FILE } from "../../runtime/backplane.ts";
import type { HttpRequest, HttpResponse } from "../../runtime/runtime.ts";
import { writeWhole } from "./write-whole.ts";

const callSchema = z.object({ call: z.enum(CALLS), args: z.array(z.unknown()) });

/** Serves the other commands. The port may be open to a tunnel, so they show a token from the state directory. */
export class ControlPort {
  private readonly token = randomBytes(32).toString("hex");

  constructor(private readonly backplane: Backplane) {}

  announce(directory: string, place: Omit<Control, "token">): void {
    writeWhole(join(directory, CONTROL_FILE), JSON.stringify({ ...place, token: this.token }));
  }

  async handle({ headers, body = "" }: HttpRequest): Promise<HttpResponse> {
    const [given, expected] = [Buffer.from(headers.authorization ?? ""), Buffer.from(`Bearer ${this.token}`)];
    const allowed = given.length === expected.length && timingSafeEqual(given, expected);
    const request = allowed ? parseJson(body, callSchema) : undefined;
    if (!request) return { status: allowed ? 400 : 401, headers: {}, body: "" };
    const value: unknown = await Reflect.apply(this.backplane[request.call], this.backplane, request.args);
    return { status: 200, headers: { "content-type": "application/json" }, body: JSON.stringify({ value }) };
  }
}
