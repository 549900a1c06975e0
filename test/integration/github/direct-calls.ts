import { expect } from "vitest";
import { appJwt } from "../../../lib/clients/github/app-key.ts";
import { parseCredential } from "../../../lib/clients/github/credentials.ts";
import { recordedWorld } from "./traffic.ts";

const DELIVERIES = "/app/hook/deliveries";
const ACTIONS = "/repos/acme/app/actions";
const REGISTER = "/orgs/acme/actions/runners/generate-jitconfig";

/** Calls what the product does not. `malformed` are the exchanges whose requests are wrong on purpose. */
export async function directTraffic() {
  const { world, exchanges, deliveries } = recordedWorld({ config: { pools: { linux: {} } } });
  const job = { count: 1, labels: ["linux"], runs: 10_000 };
  for (const twist of [
    {},
    { runs: 3_600_000 },
    { cancelAfter: 1 },
    { approveAfter: 3_600_000 },
    { labels: ["other"] },
    { public: true },
  ]) {
    world.github.queueJobs({ ...job, ...twist });
  }
  await world.runFor("2m");
  world.apply({ github: "lose-webhooks", for: "1s" });
  world.github.queueJobs(job);
  await world.runFor("2s");

  const caller =
    (bearer) =>
    (status, line, { body, headers } = {}) => {
      const [method, path] = line.split(" ");
      const response = world.github.handle({
        method,
        url: new URL(path, world.github.apiUrl).href,
        headers: { authorization: `Bearer ${bearer}`, "content-type": "application/json", ...headers },
        body: body && JSON.stringify(body),
        timeout: 1000,
      });
      expect(response.status, line).toBe(status);
      return response;
    };
  const asApp = caller(
    appJwt(parseCredential(JSON.parse(world.secrets.app), "the secret"), world.scheduler.now()),
  );
  const installation = JSON.parse(asApp(200, "GET /repos/acme/app/installation").body);
  asApp(404, "GET /repos/acme/gone/installation");
  const call = caller(
    JSON.parse(asApp(201, `POST /app/installations/${installation.id}/access_tokens`).body).token,
  );

  const { etag } = call(200, "GET /installation/repositories?per_page=100").headers;
  call(304, "GET /installation/repositories?per_page=100", { headers: { "if-none-match": etag } });
  const runs = call(200, `GET ${ACTIONS}/runs`);
  call(304, `GET ${ACTIONS}/runs`, { headers: { "if-none-match": runs.headers.etag } });
  call(200, `GET ${ACTIONS}/runs?status=queued&per_page=1&page=2`);
  for (const { id } of JSON.parse(runs.body).workflow_runs) {
    call(200, `GET ${ACTIONS}/runs/${id}`);
    const { jobs } = JSON.parse(call(200, `GET ${ACTIONS}/runs/${id}/jobs?filter=all`).body);
    call(200, `GET ${ACTIONS}/jobs/${jobs[0].id}`);
  }
  for (const path of [`${ACTIONS}/runs/1`, `${ACTIONS}/runs/1/jobs`, "/repos/acme/gone/actions/runs"])
    call(404, `GET ${path}`);
  call(404, `POST ${REGISTER}`, { body: { name: "a", labels: ["a"], runner_group_id: 99 } });

  const [going, cancelled] = ["in_progress", "cancelled"].map(
    (status) =>
      JSON.parse(call(200, `GET ${ACTIONS}/workflows/ci.yml/runs?branch=main&status=${status}`).body)
        .workflow_runs[0],
  );
  const [stale] = JSON.parse(call(200, `GET ${ACTIONS}/runs/${cancelled.id}/attempts/1/jobs`).body).jobs;
  call(200, `GET ${stale.check_run_url}/annotations`);
  call(403, `POST ${ACTIONS}/runs/${going.id}/rerun-failed-jobs`);
  call(201, `POST ${ACTIONS}/runs/${cancelled.id}/rerun-failed-jobs`);
  call(403, `POST ${ACTIONS}/jobs/${stale.id}/rerun`);
  const passed = world.github.jobs.find(({ conclusion }) => conclusion === "success");
  call(201, `POST ${ACTIONS}/jobs/${passed.id}/rerun`);

  const [, nextPage] = /<(.+)>; rel="next"/.exec(asApp(200, `GET ${DELIVERIES}?per_page=2`).headers.link);
  asApp(200, `GET ${nextPage}`);
  // As text, because the id does not fit a double.
  const [, failed] = /"id":(\d+)/.exec(asApp(200, `GET ${DELIVERIES}?status=failure`).body);
  asApp(200, `GET ${DELIVERIES}/${failed}`);
  asApp(202, `POST ${DELIVERIES}/${failed}/attempts`);
  asApp(404, `GET ${DELIVERIES}/1`);
  asApp(404, `POST ${DELIVERIES}/1/attempts`);
  asApp(400, `GET ${DELIVERIES}?cursor=stale`);
  await world.runFor("2s");

  const wellFormed = exchanges.splice(0);
  asApp(422, `GET ${DELIVERIES}?status=lost`);
  call(422, `POST ${REGISTER}`, { body: { name: "a", labels: [], runner_group_id: 1 } });
  call(422, `POST ${REGISTER}`, { body: { name: "a", labels: ["a"] } });
  return { exchanges: wellFormed, malformed: exchanges, deliveries, routes: world.github.routes };
}
