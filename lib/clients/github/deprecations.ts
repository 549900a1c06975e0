import * as z from "zod/mini";
import { timeOf } from "../../core/observed/kubernetes-objects.ts";
import type { Millis } from "../../core/util/time.ts";
import { type GitHubClient, read } from "./client.ts";

const schema = z.object({
  registration_deprecates_at: z.nullish(z.string()),
  runtime_deprecates_at: z.nullish(z.string()),
});

/** When runners of this version stop working. Undefined if no date is set, or the server is too old to say. */
export async function readDeprecation(github: GitHubClient, version: string): Promise<Millis | undefined> {
  const reply = await github.call(
    github.routes.readDeprecation,
    { ...github.path, version },
    { priority: "routine", expect: [403, 404, 422] },
  );
  if (reply.status !== 200) return undefined;
  const dates = Object.values(read(reply, schema)).flatMap((date) => timeOf(date) ?? []);
  return dates.length > 0 ? Math.min(...dates) : undefined;
}
