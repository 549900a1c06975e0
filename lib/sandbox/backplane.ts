import { userInfo } from "node:os";
import type { Backplane } from "../runtime/backplane.ts";
import type { SecretName } from "../runtime/runtime.ts";
import type { Store } from "../runtime/store.ts";
import { messageOf } from "../runtime/transient-error.ts";
import type { Host } from "./host.ts";

export interface KeptSecrets {
  read(name: SecretName): string | undefined;
  write(name: SecretName, value: string): void;
}

/** What AWS is to the command line, for handlers that run in this process. */
export function hostBackplane(host: Host, store: Store, secrets: KeptSecrets): Backplane {
  return {
    get: (key) => store.get(key),
    query: (pk, prefix) => store.query(pk, prefix ?? undefined),
    put: (item, when) => store.put(item, when),
    delete: (key, when) => store.delete(key, when),
    wake: async (pool) => void host.queue.send(JSON.stringify({ pool })),
    async invoke(event) {
      const outcome = await host.invokeAudit(event);
      if (outcome.kind === "returned") return JSON.parse(JSON.stringify(outcome.value ?? null));
      throw new Error(
        outcome.kind === "threw" ? messageOf(outcome.error) : `The audit function ${outcome.kind}`,
      );
    },
    readSecret: async (name) => secrets.read(name),
    writeSecret: async (name, value) => secrets.write(name, value),
    who: async () => userInfo().username,
  };
}
