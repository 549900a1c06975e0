import { SECOND } from "../../../lib/core/util/time.ts";
import { startControlPlane } from "../../integration/support/control-plane.ts";
import { type Kubelet, startKubelet } from "../../integration/support/kubelet.ts";
import { type Arc, type ArcFiles, startArc } from "../arc/arc.ts";
import { counts } from "../counts.ts";
import { kubernetesWriteLog } from "../kubernetes-writes.ts";
import { type Flow, serveGitHub } from "./github.ts";
import { JOBS, playStory, SET } from "./story.ts";

/** Fewer than the jobs, so that the set's capacity holds some back. */
const MAX_RUNNERS = 20;
/** A tenth of GitHub's, as the story waits for a poll that brings nothing. */
const POLL_LENGTH = 5 * SECOND;
const RUNNER_GROUP = "builders";

/** One run of the story, on servers of its own. Throws at the first check that fails. */
export async function runMatch(options: { flow: Flow; files: ArcFiles; directory: string }): Promise<void> {
  const { flow, files, directory } = options;
  const writes = await kubernetesWriteLog(directory);
  const plane = await startControlPlane({ apiServerFlags: writes.apiServerFlags });
  const site = await serveGitHub({ assignment: flow, pollLength: POLL_LENGTH });
  site.github.addRunnerGroup({ name: RUNNER_GROUP });
  let kubelet: Kubelet | undefined;
  let arc: Arc | undefined;
  try {
    kubelet = await startKubelet(plane, { startRunner: site.github.startRunner });
    const pool = {
      github: site.access,
      namespace: "arc",
      name: SET,
      runnerGroup: RUNNER_GROUP,
      maxRunners: MAX_RUNNERS,
    };
    arc = await startArc({ ...pool, files, plane, kubelet, directory });
    const { jobWrites } = await playStory({ flow, site, arc, api: plane.admin.client, writes });
    printCounts(`Kubernetes writes by ARC, ${(jobWrites.length / JOBS).toFixed(1)} per job`, jobWrites);
  } finally {
    printCounts(
      "Requests to GitHub",
      site.exchanges.map(({ route, status }) => `${route} -> ${status}`),
    );
    await kubelet?.stop();
    await site.close();
    await Promise.all([arc?.stop(), plane.stop()]);
  }
}

function printCounts(title: string, keys: string[]): void {
  console.log(`  ${title}: ${keys.length}`);
  for (const [key, count] of counts(keys)) console.log(`  ${String(count).padStart(6)}  ${key}`);
}
