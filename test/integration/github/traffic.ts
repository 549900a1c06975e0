import { createWorld } from "../../../lib/sandbox/world.ts";

/** A world, with what passes between it and GitHub's REST API. The Actions service has no description. */
export function recordedWorld(options) {
  const world = createWorld(options);
  const { github, host } = world;
  const exchanges = [];
  const deliveries = [];
  const handle = github.handle.bind(github);
  github.handle = (request) => {
    const response = handle(request);
    if (request.url.startsWith(`${github.apiUrl}/`)) exchanges.push({ request, response });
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
