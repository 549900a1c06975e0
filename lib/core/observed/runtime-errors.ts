// A container runtime reports its own failures and the template's mistakes under the same reasons.

const OF_TEMPLATE =
  /exec: \\?"|exec format error|executable file not found|no command specified|chdir to cwd|unable to find (user|group)|error mounting|memory limit too low/i;

const OF_NODE =
  /context canceled|deadline exceeded|timed out|is reserved for|ttrpc: closed|failed to start shim|containerd\.sock|error reading from server|transport is closing|no space left|disk quota exceeded|input\/output error|too many open files|cannot allocate memory|resource temporarily unavailable|nvml error|nvidia-container-cli: (device|detection|initialization) error/i;

/** Whom a runtime's message blames. Undefined if it could be either. */
export function runtimeBlame(message: string): "template" | "node" | undefined {
  if (OF_TEMPLATE.test(message)) return "template";
  return OF_NODE.test(message) ? "node" : undefined;
}

export function isStartError(reason: string | null | undefined): boolean {
  return reason === "StartError" || reason === "ContainerCannotRun";
}
