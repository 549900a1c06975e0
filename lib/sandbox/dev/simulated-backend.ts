import { setTimeout } from "node:timers/promises";
import { hostBackplane } from "../backplane.ts";
import { type Action, createWorld } from "../world.ts";
import type { Backend, BackendParts } from "./backend.ts";

const TICK = 20;

/** The sandbox, with its virtual clock kept level with the wall's. */
export function simulatedBackend({ config, store, webhookSecret }: BackendParts): Backend {
  const world = createWorld({ config, store, start: Date.now(), seed: Date.now() % 2 ** 32 });
  world.addConfiguredRunnerGroups();
  world.secrets.webhook = webhookSecret;
  world.github.rotateWebhookSecret(webhookSecret);

  let running = true;
  const ticking = (async () => {
    while (running) {
      await world.runFor(Math.max(0, Date.now() - world.scheduler.now()));
      // They have been printed, and a server runs for days.
      for (const lines of [world.logs, world.metrics, world.totals, world.failures]) lines.length = 0;
      await setTimeout(TICK);
    }
  })();

  return {
    host: world.host,
    backplane: hostBackplane(world.host, store, {
      read: (name) => world.secrets[name],
      write: (name, value) => Object.assign(world.secrets, { [name]: value }),
    }),
    // The world checks it against the scenario schema.
    apply(action) {
      const before = new Set(world.githubs.jobs);
      world.apply(action as Action);
      return world.githubs.jobs.filter((job) => !before.has(job)).map(({ url }) => url);
    },
    async stop() {
      running = false;
      await ticking;
    },
  };
}
