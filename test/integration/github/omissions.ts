const error = { "application/json": { schema: { $ref: "github#/components/schemas/basic-error" } } };

/** Statuses that GitHub gives and its description leaves out. Without `routes`, any endpoint may give one. */
export const OMISSIONS = [
  { statuses: [304], why: "A conditional read of something that has not changed." },
  { statuses: [401], content: error, why: "Bad credentials are refused before the endpoint is reached." },
  { statuses: [403, 429], content: error, why: "Rate limits are documented once, for the whole API." },
  { statuses: [500], content: error, why: "Outages are not described." },
  { statuses: [503], anyBody: true, why: "A proxy answers during an outage, and not in JSON." },
  {
    statuses: [404],
    content: error,
    why: "An unknown id or name. Only some of the endpoints that take one say so.",
    routes: [
      "GET /orgs/{org}/installation",
      "GET /orgs/{org}/actions/runners/{runner_id}",
      "DELETE /orgs/{org}/actions/runners/{runner_id}",
      "GET /repos/{owner}/{repo}/actions/jobs/{job_id}",
      "GET /repos/{owner}/{repo}/actions/runs",
      "GET /repos/{owner}/{repo}/actions/runs/{run_id}",
      "GET /repos/{owner}/{repo}/actions/runs/{run_id}/jobs",
      "GET /app/hook/deliveries/{delivery_id}",
      "POST /app/hook/deliveries/{delivery_id}/attempts",
    ],
  },
];

/** Routes that the product calls and no edition describes. */
export const UNPUBLISHED = [
  {
    route: "POST /actions/runner-registration",
    why: "It signs in to the Actions service. GitHub's actions/scaleset client is its only specification.",
  },
];

export function isUnpublished({ method, url }) {
  return UNPUBLISHED.some(({ route }) => route === `${method} ${new URL(url).pathname}`);
}

export function omissionFor(route, status) {
  return OMISSIONS.find(
    ({ statuses, routes }) => statuses.includes(status) && (routes?.includes(route) ?? true),
  );
}
