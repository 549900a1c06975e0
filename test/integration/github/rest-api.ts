import { Description } from "./description.ts";
import { omissionFor } from "./omissions.ts";

export class RestApi extends Description {
  #endpoints;

  constructor(edition) {
    super("openapi", edition);
    this.#endpoints = Object.entries(this.document.paths)
      .flatMap(([path, operations]) =>
        Object.entries(operations).map(([method, operation]) => ({
          route: `${method.toUpperCase()} ${path}`,
          names: [...path.matchAll(/\{(.+?)\}/g)].map(([, name]) => name),
          pattern: new RegExp(`^${method.toUpperCase()} ${path.replace(/\{.+?\}/g, "([^/]+)")}$`),
          operation,
        })),
      )
      // In OpenAPI a literal segment wins over a parameter.
      .sort((one, other) => one.names.length - other.names.length);
  }

  endpointOf({ method, url }) {
    const line = `${method} ${new URL(url).pathname}`;
    const endpoint = this.#endpoints.find(({ pattern }) => pattern.test(line));
    if (!endpoint) throw new Error(`GitHub describes no ${line}`);
    const values = endpoint.pattern.exec(line).slice(1);
    return {
      ...endpoint,
      path: Object.fromEntries(endpoint.names.map((name, index) => [name, values[index]])),
    };
  }

  checkRequest(request) {
    const { route, operation, path } = this.endpointOf(request);
    const { content, required } = operation.requestBody ?? {};
    return [
      ...this.checkParameters(operation, "path", path),
      ...this.checkParameters(operation, "query", Object.fromEntries(new URL(request.url).searchParams)),
      ...(request.body || required ? this.checkBody("body", content, request) : []),
      ...(request.body && content ? this.#strayFields(content, request.body) : []),
    ].map((complaint) => `${route}: ${complaint}`);
  }

  checkAnswer({ request, response }) {
    const { route, operation } = this.endpointOf(request);
    const { status } = response;
    const described = operation.responses[status] ?? omissionFor(route, status);
    if (!described) return [`${route}: ${status} is not described`];
    return described.anyBody
      ? []
      : this.checkBody(`${route}: ${status} body`, this.resolve(described).content, response);
  }

  /** The schemas allow any field, but GitHub would ignore a misspelt one in silence. */
  #strayFields(content, body) {
    const { properties } = this.resolve(content["application/json"].schema);
    return Object.keys(JSON.parse(body))
      .filter((field) => !(field in properties))
      .map((field) => `body/${field} is not described`);
  }
}
