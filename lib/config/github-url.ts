import * as z from "zod";

import { section } from "./values.ts";

const EXAMPLE = "such as https://github.com/acme";
const LOOPBACK = /^(localhost|127(\.\d+){3}|\[::1\])$/;

function pathOf(url: URL): string[] {
  const parts = url.pathname.split("/").filter(Boolean);
  // The address bar shows these on an organisation's own pages.
  return parts.length > 1 && ["orgs", "organizations"].includes(parts[0] ?? "") ? parts.slice(1, 2) : parts;
}

function objection(text: string): string | undefined {
  const url = URL.parse(text);
  if (!url || !["https:", "http:"].includes(url.protocol)) {
    return `must be an organisation's full URL, ${EXAMPLE}.`;
  }
  if (url.protocol === "http:" && !LOOPBACK.test(url.hostname)) {
    return "must start with https://. Plain http is only for loopback.";
  }
  if (url.username || url.password) return "must not hold a user name, password or token. Remove it.";
  if (url.hostname === "api.github.com") return `is the API's address. Use the organisation's, ${EXAMPLE}.`;
  const [owner, ...rest] = pathOf(url);
  if (owner === undefined) return `names no organisation. Use a URL ${EXAMPLE}.`;
  if (owner === "enterprises") {
    return `enterprise runners are not supported yet. Use an organisation's URL, ${EXAMPLE}.`;
  }
  if (rest.length > 0) {
    return `repository runners are not supported yet. Use the organisation's URL, ${url.origin}/${owner}.`;
  }
  return /^[A-Za-z0-9][\w-]*$/.test(owner) ? undefined : `${owner} is not a valid organisation name.`;
}

const scopeUrl = z.string().transform((text, context) => {
  const message = objection(text);
  if (message !== undefined) {
    context.addIssue({ code: "custom", message });
    return z.NEVER;
  }
  const url = new URL(text);
  return `${url.origin.replace("//www.github.com", "//github.com")}/${pathOf(url)[0]}`;
});

export const github = section(
  z.strictObject({ url: scopeUrl.describe("The organisation's URL, such as `https://github.com/acme`.") }),
);
