import type { HttpResponse } from "../../lib/runtime/runtime.ts";
import { NO_ANSWER } from "../../lib/sandbox/calls.ts";
import { describe } from "./faults/calls.ts";
import { type Trial, timeOfDay } from "./trial.ts";

export interface Tracing {
  /** Ledger writes, outside calls and changes of the truth are printed if they mention this. */
  text?: string;
  print(line: string): void;
}

/** Prints the configuration, faults, workload and logs. It draws nothing, so the run stays the same. */
export function trace(trial: Trial, { text, print }: Tracing): void {
  const { host, github, clusters } = trial.world;
  const line = (kind: string, rest: string): void =>
    print(`${timeOfDay(trial.now)} ${kind.padEnd(5)} ${rest}`);
  print(`setup ${JSON.stringify(trial.setup)}`);
  trial.on("note", (note) => line("world", note));
  host.on("failure", (failure) => {
    const how =
      failure.kind === "threw" && failure.error instanceof Error ? failure.error.stack : failure.kind;
    line("ended", `${failure.requestId} ${how}`);
  });
  host.on("log", ({ level, requestId, message, fields }) =>
    line(level, `${requestId} ${message} ${JSON.stringify(fields)}`),
  );
  if (text === undefined) return;

  trial.on("effect", (call, invocation, answer) => {
    const what = describe(call, invocation);
    if (call.request) {
      const response = answer === NO_ANSWER ? undefined : (answer as HttpResponse);
      if (![what, call.request.body, response?.body].some((part) => part?.includes(text))) return;
      line("call", `${what} -> ${response?.status ?? "no answer"}`);
    } else if (call.operation !== "get" && call.operation !== "query") {
      const write = `${what}${answer === false ? " CONFLICT" : ""} ${JSON.stringify(call.item) ?? ""}`;
      if (write.includes(text)) line(call.service === "store" ? "write" : "call", write);
    }
  });
  github.onChange(({ kind, runner }) => {
    const job = kind.startsWith("job")
      ? github.jobs.find(({ runnerName }) => runnerName === runner.name)
      : undefined;
    const change = `GitHub: ${runner.name} (${runner.id}) ${kind} ${job?.id ?? ""}`;
    if (change.includes(text)) line("truth", change);
  });
  clusters.onChange((change) => {
    if (change.kind === "node-hit" || !change.pod.name.includes(text)) return;
    const { name, object, node, process } = change.pod;
    const deleted = object.metadata.deletionTimestamp ? " terminating" : "";
    line(
      "truth",
      `${change.kind}: ${name} ${object.status.phase}${deleted} on ${node?.name}, process ${process?.state}`,
    );
  });
}
