import { describe, expect, it } from "vitest";
import { importArc } from "../../../lib/cli/import/import.ts";
import { file, imported, pod, runnerOf, values } from "./importing.ts";

const SECRET = "hunter2hunter2";
const inPod = (runner) => file(values({ template: pod(runner) }));
const variable = (name, value) => inPod({ env: [{ name, value }] });
const raw = (text) => ({ name: "in.yaml", text });
const lastApplied = { "kubectl.kubernetes.io/last-applied-configuration": SECRET };

describe("a credential", () => {
  it.each(
    Object.entries({
      "the secret's mapping": file(values({ githubConfigSecret: { github_token: SECRET } })),
      "the place of the secret's name": file(values({ githubConfigSecret: SECRET })),
      "a Secret, and again in an argument": file(
        { kind: "Secret", data: { github_token: btoa(SECRET) } },
        values({ template: pod({ args: [SECRET] }) }),
      ),
      "a proxy's URL": file(
        values({ proxy: { http: { url: `http://me:${SECRET}@proxy.example.com:3128` } } }),
      ),
      "the scope's URL": file(values({ githubConfigUrl: `https://me:${SECRET}@github.com/acme` })),
      "kubectl's annotation": file({
        kind: "AutoscalingRunnerSet",
        metadata: { name: "a", annotations: lastApplied },
        spec: values({}),
      }),
      "a variable named like one": variable("NPM_TOKEN", SECRET),
      "a variable that looks like one": variable("GH", `ghp_${SECRET}`),
      "a variable's URL": variable("INDEX", `https://me:${SECRET}@example.com/simple`),
      "a proxy variable with no scheme": variable("https_proxy", `me:${SECRET}@proxy.example.com:3128`),
      "a private key": variable(
        "SIGNER",
        `-----BEGIN RSA PRIVATE KEY-----\n${SECRET}\n-----END RSA PRIVATE KEY-----`,
      ),
      "a variable named for a key": variable("RELEASE_SIGNING_KEY", SECRET),
      "a variable with the word inside its name": variable("DB_PASSWORD_LIVE", SECRET),
      "a variable for some service's key": variable("MAPS_KEY", SECRET),
      "a key that starts with a slash": variable("AWS_SECRET_ACCESS_KEY", `/Jal9X/${SECRET}`),
      "a PGP key": variable("SIGNER", `-----BEGIN PGP PRIVATE KEY BLOCK-----\n${SECRET}`),
      "a file's text": variable("NETRC", `machine a login b password ${SECRET}`),
      "a header": variable("HEADERS", `X-Api-Key: ${SECRET}`),
      "MySQL's address": variable("DATABASE", `root:${SECRET}@tcp(db:3306)/a`),
      "a short option": inPod({ args: [`docker login -u me -p ${SECRET} example.com`] }),
      "a connection string": variable("STORE", `Endpoint=sb://a;SharedAccessKey=${SECRET}`),
      "a chat hook": variable("NOTIFY", `https://discord.com/api/webhooks/1/${SECRET}`),
      "a signed URL": variable("CACHE", `https://a.example.com/c?sv=1&sig=${SECRET}`),
      "Docker's configuration": variable("CONFIG", `{"auths":{"a":{"auth":"${SECRET}"}}}`),
      "curl's user": inPod({ args: [`curl -u me:${SECRET} https://example.com`] }),
      "a script": inPod({ command: ["sh", "-c", `docker login --password ${SECRET} && run`] }),
      "an option's argument": inPod({ args: ["--token", SECRET] }),
      "a value of the wrong kind": file(values({ maxRunners: `ghp_${SECRET}` })),
      "broken YAML": raw(`githubConfigSecret:\n  github_token: |${SECRET}\n`),
      "a tag": raw(`password: !${SECRET}\n`),
      "an alias": raw(`password: *${SECRET}\n`),
    }),
  )("is not printed from %s", (_, input) => {
    expect(JSON.stringify(importArc([input]))).not.toContain(SECRET);
  });

  it.each([`githubConfigSecret.github_token=${SECRET}`, SECRET])("is not printed from --set %s", (flag) => {
    expect(JSON.stringify(importArc([file(values({}))], { set: [flag] }))).not.toContain(SECRET);
  });

  it("is not printed in base64", () => {
    const encoded = btoa(`-----BEGIN PRIVATE KEY-----\n${SECRET}\n-----END PRIVATE KEY-----`);
    expect(imported(variable("SIGNER", encoded)).printed).not.toContain(encoded.slice(36, 56));
  });

  it("in a variable becomes a reference to a Secret, which the user is told to create", () => {
    const { pool, notes } = imported(variable("NPM_TOKEN", SECRET));
    expect(runnerOf(pool).env).toEqual([
      { name: "NPM_TOKEN", valueFrom: { secretKeyRef: { name: "linux-env", key: "NPM_TOKEN" } } },
    ]);
    expect(notes).toContain("Create the Secret linux-env");
  });

  it("is not seen in paths, switches, references and digests", () => {
    const harmless = {
      TOKEN_FILE: "token.txt",
      GOOGLE_APPLICATION_CREDENTIALS: "/etc/key.json",
      GOOGLE_CREDENTIALS: "C:\\keys\\a.json",
      SSH_KEY: "~/.ssh/id_ed25519",
      DOCKER_AUTH: "none",
      TOKEN_TTL: "3600",
      KMS_KEY_ID: "0123456789abcdef",
      MIRROR: "pypi-mirror-of-the-build-team.svc",
      CACHE: "https://cache.example.com/?key=linux-amd64",
      USE_TOKEN: "true",
      REGISTRY_PULL_SECRET: "registry-login",
      CACHE_KEY: "linux-v2",
      OPTIONS: "run -u 1001:1001",
      GH_TOKEN: "$(OTHER)",
      IMAGE: "docker://acme.example.com:5000/a@sha256:0a1b",
      PINNED: "docker://alpine:3@sha256:0a1b",
      REPO: "ssh://git@example.com/a.git",
    };
    const env = Object.entries(harmless).map(([name, value]) => ({ name, value }));
    expect(runnerOf(imported(inPod({ env })).pool).env).toEqual(env);
  });
});
