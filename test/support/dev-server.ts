import { spawn } from "node:child_process";
import { once } from "node:events";
import { inject, vi } from "vitest";

/** Runs `rollcall dev` on a free port, as a user would. */
export function spawnDev(...args) {
  const child = spawn(process.execPath, [inject("command"), "dev", "--port", "0", ...args]);
  const exited = once(child, "close").then(([code]) => code);
  let output = "";
  for (const stream of [child.stdout, child.stderr]) {
    stream.on("data", (chunk) => {
      output += chunk;
    });
  }
  const printed = (pattern) =>
    vi.waitFor(
      () => {
        const match = pattern.exec(output);
        if (!match) throw new Error(`Waited for ${pattern} in:\n${output}`);
        return match;
      },
      { timeout: 90_000 },
    );
  return {
    exited,
    printed,
    output: () => output,
    webhookUrl: async () => (await printed(/Webhook URL: (\S+)\n/))[1],
    stop(signal = "SIGINT") {
      child.kill(signal);
      return exited;
    },
  };
}
