import type { HttpResponse } from "../../runtime/runtime.ts";
import type { Breakage } from "./ground-truth.ts";
import { notFound } from "./refusals.ts";
import type { ClusterState } from "./state.ts";

/** Made up: a real runner's words differ. */
const LAST_WORDS: Partial<Record<Breakage, string>> = {
  crash: "The simulated runner crashed",
  "exit-0": "The simulated runner met a fatal error",
  hang: "The simulated runner cannot reach GitHub",
  outdated: "The simulated runner's version is too old",
};

export function containerLog(
  state: ClusterState,
  namespace: string,
  name: string,
  query: URLSearchParams,
): HttpResponse {
  const pod = state.store.get("Pod", namespace, name) && state.podNamed(name);
  if (!pod) throw notFound("pods", name);
  const lines = [
    `Starting ${query.get("container")}`,
    ...[...pod.breakages.keys()].flatMap((how) => LAST_WORDS[how] ?? []),
  ];
  const tail = lines.slice(-Number(query.get("tailLines") ?? lines.length));
  return { status: 200, headers: { "content-type": "text/plain" }, body: `${tail.join("\n")}\n` };
}
