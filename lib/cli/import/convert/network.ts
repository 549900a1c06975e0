import { posix } from "node:path";
import { dig } from "../../../config/values.ts";
import { RUNNER_CONTAINER } from "../../../core/model/pool.ts";
import type { CompleteSet } from "../arc-set.ts";
import { textAt } from "../documents.ts";
import type { Report } from "../report.ts";
import { isBlank, list, type Mapping, mappings, named, text, withoutBlanks } from "../tree.ts";

const CHART_CA_VOLUME = "github-server-tls-cert";

export function proxyOf(set: CompleteSet, report: Report): Mapping | undefined {
  report.leftovers(set, ["proxy"], ["http", "https", "noProxy"]);
  const [http, https] = ["http", "https"].map((scheme) => {
    report.leftovers(set, ["proxy", scheme], ["url", "credentialSecretRef"]);
    const url = textAt(set, "proxy", scheme, "url");
    const bare = url?.replace(/^(\w+:\/\/)?.*@/s, "$1");
    if (bare !== url)
      report.note(
        set,
        ["proxy", scheme, "url"],
        "warning: its credential is left out. Put it in a Secret with the keys username and password, and name that in proxy.credentialsSecret.",
      );
    return { url: bare, secret: textAt(set, "proxy", scheme, "credentialSecretRef") };
  });
  const noProxy = dig(set.value, "proxy", "noProxy");
  const proxy = withoutBlanks({
    http: http?.url,
    https: https?.url,
    noProxy,
    credentialsSecret: https?.secret ?? http?.secret,
  });
  if (isBlank(proxy)) return undefined;
  if (http?.secret && http.secret !== proxy.credentialsSecret)
    report.note(
      set,
      ["proxy", "http", "credentialSecretRef"],
      "left out. A pool has one proxy Secret, and takes that of https.",
    );
  report.note(
    set,
    ["proxy"],
    "is now for the pool's pods. If the functions need a proxy to reach GitHub, as ARC's controller did, also set the top-level proxy.",
  );
  return proxy;
}

/** Takes a rendered pod's mount of the certificate out of `spec`, since `ca` mounts it again. */
export function caOf(set: CompleteSet, spec: Mapping, report: Report): Mapping | undefined {
  const reference = ["githubServerTLS", "certificateFrom", "configMapKeyRef"];
  report.leftovers(set, reference.slice(0, 1), ["certificateFrom", "runnerMountPath"]);
  report.leftovers(set, reference.slice(0, 2), ["configMapKeyRef"]);
  report.leftovers(set, reference, ["name", "key"]);
  if (isBlank(dig(set.value, "githubServerTLS"))) return undefined;
  report.note(
    set,
    ["githubServerTLS"],
    "the functions cannot read a ConfigMap. For them to trust this certificate, put its PEM in the top-level caBundle.",
  );

  const ca = { configMap: textAt(set, ...reference, "name"), key: textAt(set, ...reference, "key") };
  const mountPath = textAt(set, "githubServerTLS", "runnerMountPath");
  if (mountPath) return { ...ca, mountPath };
  const runner = named(spec.containers, RUNNER_CONTAINER);
  const mount = named(runner?.volumeMounts, CHART_CA_VOLUME);
  const mounters = [...mappings(spec.containers), ...mappings(spec.initContainers)].filter((each) =>
    named(each.volumeMounts, CHART_CA_VOLUME),
  );
  if (!runner || !mount || mount.subPath !== ca.key || mounters.length > 1) return undefined;
  runner.volumeMounts = list(runner.volumeMounts).filter((each) => each !== mount);
  spec.volumes = list(spec.volumes).filter((each) => dig(each, "name") !== CHART_CA_VOLUME);
  report.note(set, ["template"], `the volume ${CHART_CA_VOLUME} and its mount became the pool's ca.`);
  return { ...ca, mountPath: posix.dirname(text(mount.mountPath) ?? "") };
}
