import { existsSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import * as z from "zod/mini";
import { MIB, readTextFile } from "../../config/file.ts";
import { parseJson } from "../../core/util/json.ts";
import type { Backplane } from "../../runtime/backplane.ts";
import { CALLS, CONTROL_FILE, CONTROL_PATH, controlSchema } from "../../runtime/backplane.ts";
import { Backend, Unreachable } from "./backend.ts";

const answerSchema = z.object({ value: z.optional(z.unknown()) });

export function devBackend(directory: string): Backend {
  const path = join(directory, CONTROL_FILE);
  const notRunning = new Unreachable(
    `No rollcall dev is running with its state in ${directory}. Start one, or give its directory with --state.`,
  );
  const control = existsSync(path) ? parseJson(readTextFile(path, MIB), controlSchema) : undefined;
  if (!control) throw notRunning;

  const remote =
    (call: (typeof CALLS)[number]) =>
    async (...args: unknown[]): Promise<unknown> => {
      const request = {
        method: "POST",
        headers: { authorization: `Bearer ${control.token}` },
        body: JSON.stringify({ call, args }),
      };
      const response = await fetch(`${control.origin}${CONTROL_PATH}`, request).catch(() =>
        Promise.reject(notRunning),
      );
      const text = await response.text();
      if (!response.ok)
        throw response.status === 500 ? new Unreachable(`rollcall dev failed: ${text.trim()}`) : notRunning;
      return parseJson(text, answerSchema)?.value;
    };
  // The server runs the same calls on its own backplane.
  const backplane = Object.fromEntries(CALLS.map((call) => [call, remote(call)])) as unknown as Backplane;
  return new Backend(
    backplane,
    { kind: "dev", webhookUrl: control.webhookUrl, simulated: control.simulated },
    { now: Date.now, sleep },
  );
}
