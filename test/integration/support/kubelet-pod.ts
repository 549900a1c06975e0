import {
  isFinished,
  JIT_CONFIG_VARIABLE,
  type Pod,
  type Secret,
} from "../../../lib/sandbox/cluster/objects.ts";
import { type KubeletView, kubeletStatus, runnerContainer } from "../../../lib/sandbox/cluster/pod-status.ts";
import type { RunnerExit, RunnerProcess, StartRunner } from "../../../lib/sandbox/runner-process.ts";
import type { ApiClient } from "./control-plane-client.ts";

const SIGTERM_EXIT = 143;

/** Starts what a pod with no JIT config runs. Undefined if the pod is not this program's. */
export type Program = (pod: Pod, onExit: (exit: RunnerExit) => void) => Promise<RunnerProcess | undefined>;

/** The stand-in's work on one pod. With no JIT config and no program, it stays up until it is deleted. */
export class KubeletPod {
  process: RunnerProcess | undefined;
  private readonly view: KubeletView;
  private reported = "";
  private signalled = false;

  constructor(
    private readonly api: ApiClient,
    private readonly startRunner: StartRunner,
    private readonly programs: readonly Program[],
    public pod: Pod,
    /** What its node's runtime answers in place of starting a container. */
    private readonly runtimeError?: string,
  ) {
    this.view = {
      hostIP: "127.0.0.1",
      podIP: "127.0.0.2",
      containerId: pod.metadata.uid,
      startTime: Date.now(),
      runner: { kind: "creating" },
      tornDown: false,
    };
  }

  /** Takes one step at most, and only once the last is on the server, so that every state shows. */
  async sync(): Promise<void> {
    if (this.reported === this.fingerprint()) await this.step();
    const fingerprint = this.fingerprint();
    if (this.reported === fingerprint || isFinished(this.pod)) return;
    const status = kubeletStatus(this.pod, this.view, Date.now());
    await this.api.send("PUT", `${this.path("pods", this.pod.metadata.name)}/status`, {
      ...this.pod,
      status,
    });
    this.reported = fingerprint;
  }

  halt(): void {
    if (this.process?.state !== "ended") this.process?.kill();
  }

  private async step(): Promise<void> {
    const { view } = this;
    const { name, uid, deletionTimestamp } = this.pod.metadata;
    if (view.tornDown) {
      const options = { gracePeriodSeconds: 0, preconditions: { uid } };
      if (deletionTimestamp) await this.api.send("DELETE", this.path("pods", name), options);
    } else if (view.runner.kind === "exited") {
      // An ordinary sidecar keeps the pod running.
      view.tornDown = Boolean(deletionTimestamp) || this.pod.spec.containers.length === 1;
    } else if (view.runner.kind === "unstarted") {
      view.tornDown = true;
    } else if (view.runner.kind === "running") {
      if (deletionTimestamp) this.signal();
    } else if (deletionTimestamp) {
      view.runner = { kind: "lost", wasRunning: false, noticed: true };
      view.tornDown = true;
    } else if (this.runtimeError) {
      view.runner = { kind: "unstarted", at: Date.now(), message: this.runtimeError };
    } else {
      await this.start();
    }
  }

  private async start(): Promise<void> {
    const variable = runnerContainer(this.pod.spec)?.env?.find(({ name }) => name === JIT_CONFIG_VARIABLE);
    const reference = variable?.valueFrom?.secretKeyRef;
    if (reference) {
      const secret = await this.api.find<Secret>(this.path("secrets", reference.name));
      const encoded = secret?.data[reference.key];
      if (encoded === undefined) {
        const message = `secret "${reference.name}" not found`;
        this.view.runner = { kind: "waiting", reason: "CreateContainerConfigError", message };
        return;
      }
      const jitConfig = Buffer.from(encoded, "base64").toString();
      this.process = this.startRunner({ jitConfig, onExit: (exit) => this.exited(exit) });
    }
    for (const program of this.programs)
      this.process ??= await program(this.pod, (exit) => this.exited(exit));
    this.view.runner = { kind: "running", startedAt: Date.now() };
  }

  private signal(): void {
    if (this.signalled) return;
    this.signalled = true;
    if (!this.process) this.exited({ code: SIGTERM_EXIT });
    else if (this.process.state !== "ended") this.process.signal();
  }

  private exited(exit: RunnerExit): void {
    const { runner } = this.view;
    if (runner.kind !== "running") return;
    this.view.runner = { kind: "exited", startedAt: runner.startedAt, finishedAt: Date.now(), ...exit };
  }

  private fingerprint(): string {
    return JSON.stringify([this.view, this.pod.metadata.generation]);
  }

  private path(resource: string, name = ""): string {
    return `/api/v1/namespaces/${this.pod.metadata.namespace}/${resource}/${name}`;
  }
}
