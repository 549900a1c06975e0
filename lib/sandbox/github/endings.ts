import type { Conclusion, JobScript, Quirks } from "./types.ts";

export type Cancellation =
  { kind: "person" } | { kind: "superseded" } | { kind: "fail-fast"; failed: string } | { kind: "timeout" };

/** An ending named for a conclusion is the one that the job's script gives it. */
export type Ending = Cancellation | { kind: Conclusion | "signalled" | "vanished" | "untaken" };

/** What a runner adds whenever a step is cut short. */
export const CUT_SHORT = "The operation was canceled.";

export function scriptedEnding({ ends }: JobScript): Ending {
  return { kind: ends === "failure" || ends === "cancelled" ? ends : "success" };
}

export function conclusionOf({ kind }: Ending, quirks: Quirks): Conclusion {
  if (kind === "success" || kind === "failure") return kind;
  if (kind === "signalled") return quirks.signalledJob;
  return kind === "vanished" || kind === "untaken" ? "failure" : "cancelled";
}

/** The messages by which GitHub tells one ending from another. */
export function annotationsOf(ending: Ending, quirks: Quirks): string[] {
  switch (ending.kind) {
    case "success":
      return [];
    case "failure":
      return ["Process completed with exit code 1."];
    case "cancelled":
      return [...annotationsOf({ kind: "person" }, quirks), CUT_SHORT];
    case "signalled":
      return quirks.annotatesShutdown
        ? [
            "The runner has received a shutdown signal. This can happen when the runner service is stopped, or a manually started runner is canceled.",
            CUT_SHORT,
          ]
        : [CUT_SHORT];
    case "vanished":
      return [
        "The self-hosted runner lost communication with the server. Verify the machine is running and has a healthy network connection.",
      ];
    case "untaken":
      return ["The job was not acquired by Runner of type self-hosted even after multiple attempts"];
    case "person":
      return ["The run was canceled by @sandbox."];
    case "superseded":
      return ["Canceling since a higher priority waiting request for ci exists"];
    case "fail-fast":
      return [`The strategy configuration was canceled because "${ending.failed}" failed`];
    case "timeout":
      return ["The job has exceeded the maximum execution time"];
  }
}
