import * as z from "zod";
import { parseObject } from "../../../lib/sandbox/github/http.ts";

/** The manager writes `severity` and `message`, and the scale set client `level` and `msg`. */
const entry = z.looseObject({
  severity: z.string().optional(),
  level: z.string().optional(),
  error: z.unknown().optional(),
});

const QUIET_LEVELS = ["debug", "info"];
/** ARC reads from a cache, so some of its writes lose a race with its own earlier ones. */
const KUBERNETES_RACE =
  /\.actions\.github\.com "[^"]+" (not found|already exists)$|the object has been modified/i;
/** While a set has no runner, ARC's patch leaves out a zero that its own CRD requires. */
const OWN_CRD_REFUSES = /status\.currentReplicas: Required value$/;
const POD_FAILED = /^ephemeral runner (container has failed|has a job assigned, but the pod has failed)/;
/** How the listener ends on SIGTERM. */
const STOPPED = /terminated signal received$|Application returned an error: .*context canceled$/;

/** The lines of ARC's log that tell of trouble, less what has nothing to do with GitHub's answers. */
export function complaints(lines: readonly string[], evictedRunner: string): string[] {
  return lines.filter((line) => {
    const parsed = entry.safeParse(parseObject(line));
    if (!parsed.success) return !STOPPED.test(line);
    const { severity, level, error } = parsed.data;
    // The manager logs a failed registration as information, and tries again.
    if (!error) return !QUIET_LEVELS.includes((severity ?? level ?? "").toLowerCase());
    const text = typeof error === "string" ? error : JSON.stringify(error);
    if (POD_FAILED.test(text)) return !line.includes(evictedRunner);
    return ![KUBERNETES_RACE, OWN_CRD_REFUSES, STOPPED].some((harmless) => harmless.test(text));
  });
}
