const base64 = (text: string): string => Buffer.from(text).toString("base64");
const plain = (encoded: string): string => Buffer.from(encoded, "base64").toString();

/** Shaped like the real one: base64 of a JSON map from file name to base64 content. */
export function encodeJitConfig(runner: { id: number; name: string }): string {
  const settings = JSON.stringify({ AgentId: runner.id, AgentName: runner.name, Ephemeral: true });
  return base64(JSON.stringify({ ".runner": base64(settings) }));
}

/** Undefined for anything that `encodeJitConfig` did not make. */
export function runnerIdOf(jitConfig: string): number | undefined {
  const settings = /^\{"\.runner":"([^"]+)"\}$/.exec(plain(jitConfig))?.[1];
  const id = settings && /^\{"AgentId":(\d+),/.exec(plain(settings))?.[1];
  return id ? Number(id) : undefined;
}
