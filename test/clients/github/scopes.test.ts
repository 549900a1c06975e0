import { describe, expect, it } from "vitest";
import { credentialFor } from "../../../lib/clients/github/credentials.ts";
import { github } from "../../../lib/config/github-url.ts";
import { warnings } from "../../../lib/config/warnings.ts";
import { scopeOf } from "../../../lib/core/model/scope.ts";
import { createWorld } from "../../../lib/sandbox/world.ts";

const DEPLOYMENT = { origin: "https://github.com", ownerUrl: "https://github.com/acme" };
const credentialAt = (url, secret) => credentialFor(JSON.stringify(secret), scopeOf(url), DEPLOYMENT);

describe("a scope's URL", () => {
  it.each([
    ["https://github.com/acme/app.git", "https://github.com/acme/app", "repository"],
    ["https://www.github.com/acme/app/", "https://github.com/acme/app", "repository"],
    ["https://github.com/orgs/acme/people", "https://github.com/acme", "organisation"],
    [
      "https://GHE.example.com:8443/enterprises/acme/settings",
      "https://ghe.example.com:8443/enterprises/acme",
      "enterprise",
    ],
  ])("%s is read as %s", (given, url, kind) => {
    expect(scopeOf(github.parse({ url: given }).url)).toMatchObject({ url, kind });
  });

  it.each(["https://api.acme.ghe.com/acme", "https://ghe.example.com/api/v3"])(
    "%s is refused as the API's",
    (url) => {
      expect(() => github.parse({ url })).toThrow("is the API's address");
    },
  );
});

describe("the secret", () => {
  const secret = {
    token: "top",
    proxy: { username: "user", password: "password" },
    scopes: {
      "https://github.com/Globex/app": { token: "repository" },
      "https://github.com/globex/": { token: "organisation" },
      "ghe.example.com": { token: "host" },
      "https://github.com/broken": { token: "two words" },
      "https://": { token: "nowhere" },
    },
  };

  it.each([
    ["https://github.com/acme", "top"],
    ["https://github.com/globex-labs", "top"],
    ["https://github.com/GLOBEX", "organisation"],
    ["https://github.com/globex/apple", "organisation"],
    ["https://github.com/globex/app", "repository"],
    ["https://ghe.example.com/enterprises/acme", "host"],
  ])("gives %s the credential of the %s", (url, token) => {
    expect(credentialAt(url, secret)).toEqual({ kind: "token", token });
  });

  it.each(["https://ghe.example.com.example.org/acme", "https://ghe.example.com:8443/acme"])(
    "has nothing for %s",
    (url) => expect(() => credentialAt(url, secret)).toThrow("has none for"),
  );

  it("does not fall back from an entry that is wrong", () => {
    expect(() => credentialAt("https://github.com/broken", secret)).toThrow(
      "the entry for https://github.com/broken",
    );
  });

  it("cannot be both an App and a token", () => {
    expect(() => credentialAt(DEPLOYMENT.ownerUrl, { appId: 1, privateKey: "key", token: "top" })).toThrow(
      "or with token",
    );
  });
});

describe("validation", () => {
  const at = (path, rest = {}) => ({
    github: { url: `https://github.com/${path}` },
    labels: ["x64"],
    ...rest,
  });
  const warningsOf = (pools) => warnings(createWorld({ config: { pools } }).host.deployment.pools);

  it("warns of shared labels only where the scopes can share a job", () => {
    expect(
      warningsOf({ a: at("acme"), b: at("globex"), c: at("initech/one"), d: at("initech/two") }),
    ).toEqual([]);
    expect(warningsOf({ a: at("acme"), b: at("acme/app") })).toHaveLength(2);
  });

  it("warns of a repository's runnerGroup, and of webhooks in an enterprise", () => {
    expect(warningsOf({ a: at("acme/app", { runnerGroup: "builds" }) })).toEqual([
      expect.stringContaining("is ignored"),
    ]);
    expect(warningsOf({ a: at("enterprises/acme") })).toEqual([
      expect.stringContaining("scale-set is safer"),
    ]);
    expect(warningsOf({ a: at("enterprises/acme", { source: "scale-set" }) })).toEqual([]);
  });
});
