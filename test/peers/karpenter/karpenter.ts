import { appendFileSync } from "node:fs";
import type { ControlPlane } from "../../integration/support/control-plane.ts";
import { freePort, startDaemon } from "../../integration/support/tools.ts";

/** A ready binary and its definitions, by absolute path. */
export interface KarpenterFiles {
  karpenter: string;
  crds: string;
}

export interface Karpenter {
  /** Its decisions so far to take away nodes of this NodePool, by reason, such as `Empty`. */
  disruptions(nodePool: string): string[];
  /** Fails, with the log, if it had died. */
  stop(): Promise<void>;
}

/** Starts an unmodified Karpenter at its default settings, as the cluster's administrator. */
export async function startKarpenter(
  plane: ControlPlane,
  files: KarpenterFiles,
  logFile: string,
): Promise<Karpenter> {
  await plane.kubectl("apply", "--server-side", "--filename", files.crds);
  await plane.kubectl("wait", "--for=condition=Established", "--filename", files.crds);

  const [health, metrics] = await Promise.all([freePort(), freePort()]);
  const decisions: string[] = [];
  const daemon = startDaemon(
    files.karpenter,
    ["--disable-leader-election", `--health-probe-port=${health}`, `--metrics-port=${metrics}`],
    {
      env: { PATH: process.env.PATH, KUBECONFIG: plane.admin.kubeconfig },
      onLine(line) {
        appendFileSync(logFile, `${line}\n`);
        if (line.includes('"disrupting node(s)"')) decisions.push(line);
      },
    },
  );
  await daemon.until("Karpenter", async () => (await fetch(`http://127.0.0.1:${health}/readyz`)).ok);
  return {
    disruptions: (nodePool) =>
      decisions.flatMap((line) => {
        const { command, "disrupted-nodes": nodes } = JSON.parse(line);
        return nodes
          .filter(({ NodeClaim }) => NodeClaim.name.replace(/-\w+$/, "") === nodePool)
          .map(() => /^\w+/.exec(command)[0]);
      }),
    stop: daemon.stop,
  };
}
