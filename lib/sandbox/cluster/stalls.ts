import type { Spell } from "./breakages.ts";
import type { Breakage } from "./ground-truth.ts";
import type { PodRecord, Stall } from "./state.ts";

const STALLS: Partial<Record<Breakage, Stall>> = {
  "no-addresses": {
    reason: "FailedCreatePodSandBox",
    message:
      'Failed to create pod sandbox: rpc error: code = Unknown desc = failed to setup network for sandbox "7c1d": plugin type="aws-cni" name="aws-cni" failed (add): add cmd: failed to assign an IP address to container',
    component: "kubelet",
  },
  "volume-stuck": {
    reason: "FailedAttachVolume",
    message:
      'AttachVolume.Attach failed for volume "pvc-work" : timed out waiting for external-attacher of ebs.csi.aws.com CSI driver to attach volume vol-0a1b',
    component: "attachdetach-controller",
  },
};

export function stallOf({ breakages }: PodRecord): { spell: Spell; stall: Stall } | undefined {
  for (const [how, spell] of breakages) {
    const stall = STALLS[how];
    if (stall && spell.lasts) return { spell, stall };
  }
  return undefined;
}

export function missingVolume(volume: string, kind: string, name: string): Stall {
  const message = `MountVolume.SetUp failed for volume "${volume}" : ${kind} "${name}" not found`;
  return { reason: "FailedMount", message, component: "kubelet" };
}
