import { Backend } from "../../lib/cli/backend/backend.ts";
import { hostBackplane } from "../../lib/sandbox/backplane.ts";

/** Does what a command does to a world's deployment, while the world's time runs. */
export async function operate(world, work) {
  const secrets = {
    read: (name) => world.secrets[name],
    write: (name, value) => Object.assign(world.secrets, { [name]: value }),
  };
  const clock = {
    now: () => world.scheduler.now(),
    sleep: (duration) => new Promise((resolve) => world.scheduler.after(duration, resolve)),
  };
  const backplane = { ...hostBackplane(world.host, world.ledger, secrets), who: async () => "operator" };
  let settled = false;
  const done = work(new Backend(backplane, { kind: "dev" }, clock));
  Promise.allSettled([done]).then(() => {
    settled = true;
  });
  while (!settled) await world.runFor(250);
  return done;
}
