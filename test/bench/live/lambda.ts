import { type ChildProcess, fork } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import pLimit from "p-limit";
import type { Millis } from "../../../lib/core/util/time.ts";

const BOOTSTRAP = fileURLToPath(new URL("bootstrap.mjs", import.meta.url));
/** More would only queue for the AWS client's 50 sockets, and time out there. */
const MOST_AT_ONCE = 32;

export interface FunctionOptions {
  /** Node 24. */
  node: string;
  /** Holds the bundle. */
  directory: string;
  env: NodeJS.ProcessEnv;
  timeout: Millis;
  megabytes: number;
  onLine(line: string): void;
}

type Message = { loaded: true } | { id: number; value?: unknown; error?: string };

/**
 * One warm process. Lambda gives each concurrent invocation a process of its own, for which a small machine
 * has no room, so here they share this one, with its caches and its one thread.
 */
export class WarmFunction {
  readonly loaded: Promise<unknown>;
  /** Set if the process ends before `stop`. */
  failure: Error | undefined;
  private readonly child: ChildProcess;
  private readonly closed: Promise<unknown>;
  private readonly limit = pLimit(MOST_AT_ONCE);
  private readonly running = new Map<number, (outcome: { value?: unknown; error?: string }) => void>();
  private invocations = 0;

  constructor(private readonly options: FunctionOptions) {
    const { node, directory, env, megabytes, onLine } = options;
    // As on Lambda, V8 sizes its heap by the function's memory, not the machine's.
    const young = Math.floor(megabytes / 10);
    const execArgv = [`--max-semi-space-size=${young >> 1}`, `--max-old-space-size=${megabytes - young}`];
    this.child = fork(BOOTSTRAP, { execPath: node, execArgv, cwd: directory, env, silent: true });
    let lastLine = "";
    for (const input of [this.child.stdout, this.child.stderr]) {
      if (!input) continue;
      createInterface({ input }).on("line", (line) => {
        lastLine = line;
        onLine(line);
      });
    }
    this.closed = once(this.child, "close").then(([code, signal]) => {
      if (!this.child.killed) this.failure = new Error(`${directory} died (${code ?? signal}): ${lastLine}`);
    });
    this.loaded = Promise.race([once(this.child, "message"), this.closed]);
    this.child.on("message", (message: Message) => {
      if ("id" in message) this.running.get(message.id)?.(message);
    });
  }

  get pid(): number {
    if (this.child.pid === undefined) throw new Error(`${this.options.directory} did not start`);
    return this.child.pid;
  }

  /** Never settles if the process ends first. */
  invoke<Result>(event: unknown): Promise<Result> {
    return this.limit(async () => {
      const id = ++this.invocations;
      const { value, error } = await new Promise<{ value?: unknown; error?: string }>((resolve) => {
        this.running.set(id, resolve);
        if (!this.child.killed) this.child.send({ id, event, timeout: this.options.timeout });
      });
      this.running.delete(id);
      if (error !== undefined) throw new Error(error);
      return value as Result;
    });
  }

  /** In bytes, since the process began. */
  peakRss(): number {
    const status = readFileSync(`/proc/${this.child.pid}/status`, "utf8");
    return Number(/^VmHWM:\s+(\d+) kB/m.exec(status)?.[1]) * 1024;
  }

  async stop(): Promise<void> {
    // A message that is still on its way meets a closed channel.
    this.child.on("error", () => {}).kill();
    await this.closed;
  }
}
