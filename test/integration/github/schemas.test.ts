import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { verify } from "@octokit/webhooks-methods";
import { beforeAll, describe, expect, it } from "vitest";
import { SCOPE_ROUTES } from "../../../lib/clients/github/scope-routes.ts";
import { sandboxCredentials } from "../../../lib/sandbox/credentials.ts";
import { Description } from "./description.ts";
import { directTraffic } from "./direct-calls.ts";
import { OMISSIONS, omissionFor, UNPUBLISHED } from "./omissions.ts";
import { published } from "./published.ts";
import { RestApi } from "./rest-api.ts";
import { productTraffic } from "./stories.ts";
import { distinct } from "./traffic.ts";

const LIB = join(import.meta.dirname, "../../../lib");
const REGISTER = "POST /orgs/{org}/actions/runners/generate-jitconfig";
const LIST = "GET /orgs/{org}/actions/runners";
const MINT = "POST /app/installations/{installation_id}/access_tokens";
const REGISTRATION_TOKENS = Object.values(SCOPE_ROUTES).map(({ registrationToken }) => registrationToken);
const EDITIONS = readdirSync(published("openapi/generated")).flatMap(
  (file) => /^(.+)(?<!\.deref)\.json$/.exec(file)?.[1] ?? [],
);

const api = new RestApi();
const enterpriseCloud = new RestApi("ghec");
const webhooks = new Description("openapi-webhooks");
let product: Awaited<ReturnType<typeof productTraffic>>;
let direct: Awaited<ReturnType<typeof directTraffic>>;

beforeAll(async () => {
  product = await productTraffic();
  direct = await directTraffic();
}, 120_000);

/** The description of github.com's free plans has no enterprise runners. */
const isOfEnterprise = ({ url }) => new URL(url).pathname.startsWith("/enterprises/");
const apiFor = (request) => (isOfEnterprise(request) ? enterpriseCloud : api);
const routeOf = ({ request }) => apiFor(request).endpointOf(request).route;
const succeeded = ({ response }) => response.status < 300;
const allExchanges = () => [...product.exchanges, ...direct.exchanges, ...direct.malformed];
const allDeliveries = () => [...product.deliveries, ...direct.deliveries];

function routesInSource() {
  return readdirSync(LIB, { recursive: true })
    .filter((file) => file.endsWith(".ts") && !file.startsWith("sandbox"))
    .flatMap(
      (file) =>
        readFileSync(join(LIB, file), "utf8").match(/(?<=["`])(GET|POST|PUT|PATCH|DELETE) \/[^"`]+/g) ?? [],
    );
}

function checkDelivery(delivery) {
  const name = `${delivery.headers["x-github-event"]}-${JSON.parse(delivery.body).action}`;
  const operation = webhooks.document.webhooks[name.replaceAll("_", "-")]?.post;
  if (!operation) return [`${name} is not described`];
  return [
    ...webhooks.checkParameters(operation, "header", delivery.headers),
    ...webhooks.checkBody(name, operation.requestBody.content, delivery),
  ];
}

describe("the product's requests", () => {
  it.each(EDITIONS)(
    "fit the description of %s",
    (edition) => {
      const described = new RestApi(edition);
      const offered = product.exchanges.filter(
        ({ request }) =>
          (edition !== "api.github.com" || !isOfEnterprise(request)) &&
          // Servers that lack it answer 404, which the product takes for no date.
          !(edition.startsWith("ghes") && request.url.includes("/runners/deprecations/")),
      );
      expect(distinct(offered.flatMap(({ request }) => described.checkRequest(request)))).toEqual([]);
      for (const { request } of product.unpublished)
        expect(() => described.endpointOf(request)).toThrow("GitHub describes no");
      // The product refuses a listing of groups that lacks one of these.
      expect(described.document.components.schemas["runner-groups-org"]).toMatchObject({
        required: expect.arrayContaining(["id", "name", "default", "allows_public_repositories"]),
        properties: { default: { type: "boolean" }, allows_public_repositories: { type: "boolean" } },
      });
    },
    60_000,
  );

  it("reach every route that the source names", () => {
    const reached = product.exchanges.filter(succeeded).map(routeOf);
    expect(distinct([...reached, ...UNPUBLISHED.map(({ route }) => route)])).toEqual(
      distinct(routesInSource()),
    );
  });

  it.each(UNPUBLISHED)("reach $route, which is unpublished", ({ route, why }) => {
    const reached = product.unpublished
      .filter(succeeded)
      .map(({ request }) => `${request.method} ${new URL(request.url).pathname}`);
    expect(reached, why).toContain(route);
  });

  it("meet each refusal that the product has a rule for", () => {
    const met = distinct(product.exchanges.map((each) => `${routeOf(each)} ${each.response.status}`));
    const wanted = [
      "GET /orgs/{org}/installation 401",
      "GET /orgs/{org}/installation 404",
      `${MINT} 404`,
      `${REGISTER} 409`,
      "GET /orgs/{org}/actions/runners/{runner_id} 404",
      "DELETE /orgs/{org}/actions/runners/{runner_id} 404",
      "DELETE /orgs/{org}/actions/runners/{runner_id} 422",
      "GET /repos/{owner}/{repo}/actions/jobs/{job_id} 404",
      ...[403, 429, 500, 503].map((status) => `${REGISTER} ${status}`),
    ];
    expect(wanted.filter((each) => !met.includes(each))).toEqual([]);
  });

  it.each([
    "runners?name=",
    "runners?per_page=100&page=2",
    "runner-groups?per_page=100&page=2",
    "jobs?filter=all",
  ])("include %s", (query) => {
    expect(product.exchanges.some(({ request }) => request.url.includes(query))).toBe(true);
  });
});

describe("the simulator's answers", () => {
  it("fit the description", () => {
    expect(
      distinct(allExchanges().flatMap((exchange) => apiFor(exchange.request).checkAnswer(exchange))),
    ).toEqual([]);
  });

  it("come from every route that it serves", () => {
    const shape = (route) => route.replace(/\{.+?\}/g, "{}");
    expect(distinct(allExchanges().filter(succeeded).map(routeOf).map(shape))).toEqual(
      distinct([...direct.routes, ...REGISTRATION_TOKENS].map(shape)),
    );
  });

  it("accept direct calls that the description allows, and refuse with 422 those that it does not", () => {
    expect(distinct(direct.exchanges.flatMap(({ request }) => api.checkRequest(request)))).toEqual([]);
    for (const { request } of direct.malformed) expect(api.checkRequest(request)).not.toEqual([]);
  });

  it("need every omission that is excused", () => {
    const excused = allExchanges().filter(
      ({ request, response }) => !apiFor(request).endpointOf(request).operation.responses[response.status],
    );
    for (const omission of OMISSIONS) {
      const uses = excused.filter((each) => omissionFor(routeOf(each), each.response.status) === omission);
      expect(distinct(uses.map(({ response }) => response.status)), omission.why).toEqual(omission.statuses);
      if (omission.routes) expect(distinct(uses.map(routeOf))).toEqual(distinct(omission.routes));
    }
  });
});

describe("the simulator's webhooks", () => {
  it("fit the description, headers included", () => {
    expect(distinct(allDeliveries().flatMap(checkDelivery))).toEqual([]);
  });

  it("cover every action of workflow_job, and every conclusion that the simulator has", () => {
    const events = allDeliveries().map(({ body }) => JSON.parse(body));
    expect(distinct(events.map(({ action }) => `workflow-job-${action.replace("_", "-")}`))).toEqual(
      distinct(Object.keys(webhooks.document.webhooks).filter((name) => name.startsWith("workflow-job-"))),
    );
    expect(distinct(events.flatMap(({ workflow_job }) => workflow_job.conclusion ?? []))).toEqual([
      "cancelled",
      "failure",
      "success",
    ]);
  });

  it("carry a signature that GitHub's library accepts", async () => {
    const { webhookSecret } = sandboxCredentials().github;
    for (const { body, headers } of allDeliveries())
      expect(await verify(webhookSecret, body, headers["x-hub-signature-256"])).toBe(true);
  });
});

describe("the validator", () => {
  const sample = (route) => product.exchanges.find((each) => succeeded(each) && routeOf(each) === route);
  const spoil = (message, field, from, to) => ({ ...message, [field]: message[field].replace(from, to) });

  it.each([
    ["an unknown query parameter", LIST, "url", /\?.*/, "?perPage=1", "query perPage is not described"],
    ["a query parameter of the wrong type", LIST, "url", /\?.*/, "?page=last", "query page must be integer"],
    [
      "a path parameter of the wrong type",
      MINT,
      "url",
      /\d+/,
      "undefined",
      "installation_id must be integer",
    ],
    ["a missing field", REGISTER, "body", '"labels"', '"tags"', "required property 'labels'"],
    ["a misspelt optional field", REGISTER, "body", "{", '{"workFolder":"w",', "workFolder is not described"],
    ["a missing body", REGISTER, "body", /.*/, "", "body is missing"],
  ])("faults a request with %s", (_, route, field, from, to, complaint) => {
    expect(api.checkRequest(spoil(sample(route).request, field, from, to)).join()).toContain(complaint);
  });

  it.each([
    ["method", "GET", "PUT"],
    ["url", "runners", "walkers"],
  ])("faults a request with an unknown %s", (field, from, to) => {
    expect(() => api.checkRequest(spoil(sample(LIST).request, field, from, to))).toThrow(
      "GitHub describes no",
    );
  });

  it.each([
    ["a missing field", REGISTER, '"busy"', '"idle"', "required property 'busy'"],
    ["a null that is not allowed", REGISTER, '"busy":false', '"busy":null', "busy must be boolean"],
    ["a malformed time", "GET /orgs/{org}/installation", /T00:00:00Z/g, "", 'format "date-time"'],
    ["a malformed URL", "GET /orgs/{org}/installation", /https:/g, "", 'format "uri"'],
  ])("faults an answer with %s", (_, route, from, to, complaint) => {
    const { request, response } = sample(route);
    expect(api.checkAnswer({ request, response: spoil(response, "body", from, to) }).join()).toContain(
      complaint,
    );
  });

  it.each([201, 404])("faults a listing answered with %i", (status) => {
    const { request, response } = sample(LIST);
    expect(api.checkAnswer({ request, response: { ...response, status } })).toEqual([
      `${LIST}: ${status} is not described`,
    ]);
  });

  it("faults a webhook that lacks a header or a field", () => {
    const [delivery] = product.deliveries;
    const headers = { ...delivery.headers, "x-github-delivery": undefined };
    expect(checkDelivery({ ...delivery, headers })).toEqual(["header X-GitHub-Delivery is missing"]);
    expect(checkDelivery(spoil(delivery, "body", '"run_id"', '"run"')).join()).toContain(
      "required property 'run_id'",
    );
  });
});
