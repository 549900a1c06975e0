import { createWorld } from "../../../lib/sandbox/world.ts";

/** A world, with everything that passes between it and its GitHub. */
export function recordedWorld(options) {
  const world = createWorld(options);
  const { github, host } = world;
  const exchanges = [];
  const deliveries = [];
  const handle = github.handle.bind(github);
  github.handle = (request) => {
    const response = handle(request);
    exchanges.push({ request, response });
    return response;
  };
  const postWebhook = host.postWebhook.bind(host);
  host.postWebhook = (delivery) => {
    deliveries.push(delivery);
    return postWebhook(delivery);
  };
  return { world, exchanges, deliveries };
}

export const distinct = (items) => [...new Set(items)].sort();
