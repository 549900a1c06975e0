import { readFileSync } from "node:fs";
import Ajv from "ajv/dist/2020.js";
import addFormats from "ajv-formats";
import { published } from "./published.ts";

const SCHEMAS = "#/components/schemas/";

/** OpenAPI 3.0's `nullable` is not JSON Schema, and ajv's own reading of it needs a `type` beside it. */
function toJsonSchema(key, value) {
  if (key === "$ref" && typeof value === "string" && value.startsWith(SCHEMAS)) return `github${value}`;
  if (typeof value?.nullable !== "boolean") return value;
  const { nullable, ...schema } = value;
  return nullable ? { anyOf: [schema, { type: "null" }] } : schema;
}

/** One of GitHub's OpenAPI documents. Each check returns its complaints, so none means valid. */
export class Description {
  document;
  #ajv = addFormats(new Ajv({ allErrors: true, strictSchema: "log", strictTypes: false, logger: false }));

  constructor(name, edition = "api.github.com") {
    this.document = JSON.parse(
      readFileSync(published(name, "generated", `${edition}.json`), "utf8"),
      toJsonSchema,
    );
    this.#ajv.addSchema({ $id: "github", components: { schemas: this.document.components.schemas } });
  }

  resolve(node) {
    return (
      node.$ref
        ?.split("/")
        .slice(1)
        .reduce((parent, key) => parent[key], this.document) ?? node
    );
  }

  check(what, schema, value) {
    const validate = this.#ajv.compile(schema);
    return validate(value)
      ? []
      : validate.errors.map((error) => `${what}${error.instancePath} ${error.message}`);
  }

  /** `given` holds text by name, as a path, a query or headers do. */
  checkParameters(operation, place, given) {
    const described = (operation.parameters ?? [])
      .map((each) => this.resolve(each))
      .filter((each) => each.in === place);
    const unknown = Object.keys(given).filter(
      (key) => place !== "header" && !described.some(({ name }) => name === key),
    );
    return [
      ...unknown.map((name) => `${place} ${name} is not described`),
      ...described.flatMap(({ name, required, schema }) => {
        const text = given[place === "header" ? name.toLowerCase() : name];
        if (text === undefined) return required ? [`${place} ${name} is missing`] : [];
        const isLiteral = this.resolve(schema).type !== "string" && /^(-?\d+|true|false)$/.test(text);
        return this.check(`${place} ${name}`, schema, isLiteral ? JSON.parse(text) : text);
      }),
    ];
  }

  /** `content` is OpenAPI's map from media type to schema. */
  checkBody(what, content, { headers, body }) {
    if (!content) return body ? [`${what} must be empty`] : [];
    if (!body) return [`${what} is missing`];
    const type = headers["content-type"]?.split(";")[0];
    if (!content[type]) return [`${what} must not be ${type}`];
    return this.check(what, content[type].schema, JSON.parse(body));
  }
}
