import { templateOf } from "../../core/scaling/fallback.ts";
import type { Shield } from "../../core/lifecycle/shield.ts";
import { withSighting } from "../../ledger/facts/observe.ts";
import { shieldMarks } from "../../clients/kubernetes/shield.ts";
import type { Pass, Row } from "./pass.ts";

/** The patch is answered with the pod, which is as good as a read. */
export async function shield(pass: Pass, row: Row, wanted: Shield): Promise<void> {
  const at = pass.now();
  const marks = shieldMarks(pass.pool ? templateOf(pass.pool, row) : {}, wanted);
  const pod = await pass.cluster(row.home, (cluster) =>
    cluster.patchPod(row.home.namespace, row.name, marks),
  );
  await pass.note(row, (runner) => ({
    ...withSighting(runner, { of: "pod", pod, at }),
    shieldSent: { ...wanted, at },
  }));
}
