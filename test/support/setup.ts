import { Backend } from "../../lib/cli/backend/backend.ts";
import { setUp } from "../../lib/cli/setup/setup.ts";
import { HOUR } from "../../lib/core/util/time.ts";
import { operate } from "./operator.ts";
import { playBrowser } from "./setup-browser.ts";

export const WEBHOOK_URL = "https://hooks.example.com/rollcall";

/** A `fetch` that finds the world's GitHubs in this process, and the command's page on loopback. */
export function fetchIn(world) {
  return async (url, { method = "GET", body, ...init } = {}) => {
    if (new URL(url).hostname === "127.0.0.1") return fetch(url, init);
    const answer = world.githubs.at(url).handle({ method, url, headers: {}, body: body?.toString() });
    return new Response(answer.body, answer);
  };
}

/** Runs setup on a world. The world's time stands still while `browse` plays the user. */
export async function setUpIn(world, request = {}, options = {}) {
  const { browse = (url) => playBrowser(url, { send: fetchIn(world) }), said = [], backplane } = options;
  const { place = { kind: "dev", webhookUrl: WEBHOOK_URL }, rescueDirectories = [], send } = options;
  let browsing = Promise.resolve([]);
  const io = {
    transport: {
      send: send ?? (async (call) => world.githubs.at(call.url.replace("//api.", "//")).handle(call)),
    },
    rescueDirectories,
    progress: (text) => said.push(text),
    invite(purpose, url) {
      said.push(`${purpose}: ${url}`);
      browsing = Promise.allSettled([browse(url)]);
    },
  };
  const paced = Object.create(world, {
    runFor: { value: (duration) => browsing.then(() => world.runFor(duration)) },
  });
  const result = await operate(paced, (backend) =>
    setUp(
      new Backend({ ...backend.backplane, ...backplane?.(backend.backplane) }, place, backend.clock),
      { wait: HOUR, ...request },
      io,
    ),
  );
  const [browsed] = await browsing;
  if (browsed?.status === "rejected") throw browsed.reason;
  return { ...result, browsed: browsed?.value };
}
