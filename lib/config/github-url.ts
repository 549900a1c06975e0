import * as z from "zod";

import { isLoopback } from "../core/model/scope.ts";
import { section } from "./values.ts";

const EXAMPLE = "such as https://github.com/acme";
const NAME = /^[A-Za-z0-9][\w-]*$/;
const REPOSITORY_NAME = /^[\w.-]+$/;

/** The scope's own part of the path, from a URL that may have been copied from the address bar or a clone command. */
function pathOf(url: URL): string[] {
  const parts = url.pathname.split("/").filter(Boolean);
  const [first = "", second] = parts;
  if (second === undefined) return parts;
  if (["orgs", "organizations"].includes(first)) return [second];
  if (first.toLowerCase() === "enterprises") return ["enterprises", second];
  return [first, second.replace(/\.git$/, ""), ...parts.slice(2)];
}

function objection(text: string): string | undefined {
  const url = URL.parse(text);
  if (!url || !["https:", "http:"].includes(url.protocol)) {
    return `must be the full URL of an organisation, repository or enterprise, ${EXAMPLE}.`;
  }
  if (url.protocol === "http:" && !isLoopback(text)) {
    return "must start with https://. Plain http is only for loopback.";
  }
  if (url.username || url.password) return "must not hold a user name, password or token. Remove it.";
  if (/^api\.(github\.com|[^.]+\.ghe\.com)$/.test(url.hostname) || /^\/api\/v3(\/|$)/.test(url.pathname)) {
    return `is the API's address. Use the organisation's, ${EXAMPLE}.`;
  }
  const [owner, name, ...rest] = pathOf(url);
  if (owner === undefined) return `names no organisation. Use a URL ${EXAMPLE}.`;
  if (owner === "enterprises") {
    if (name === undefined) return `names no enterprise. Use a URL such as ${url.origin}/enterprises/acme.`;
    return NAME.test(name) ? undefined : `${name} is not a valid enterprise name.`;
  }
  if (!NAME.test(owner)) return `${owner} is not a valid organisation name.`;
  if (name === undefined) return undefined;
  if (!REPOSITORY_NAME.test(name)) return `${name} is not a valid repository name.`;
  return rest.length > 0 ? `is a page of a repository. Use ${url.origin}/${owner}/${name}.` : undefined;
}

export const scopeUrl = z.string().transform((text, context) => {
  const message = objection(text);
  if (message !== undefined) {
    context.addIssue({ code: "custom", message });
    return z.NEVER;
  }
  const url = new URL(text);
  return `${url.origin.replace("//www.github.com", "//github.com")}/${pathOf(url).join("/")}`;
});

export const github = section(
  z.strictObject({
    url: scopeUrl.describe(
      "The URL of an organisation, repository or enterprise, such as `https://github.com/acme`.",
    ),
  }),
);
