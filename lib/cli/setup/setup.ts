import { type Credential, parseCredential } from "../../clients/github/credentials.ts";
import { usesScaleSet } from "../../core/model/pool.ts";
import { messageOf } from "../../runtime/transient-error.ts";
import { UserError } from "../../runtime/user-error.ts";
import type { Backend } from "../backend/backend.ts";
import { AppSecret } from "./app-secret.ts";
import type { Setup, SetupIo, SetupRequest, SetupResult } from "./context.ts";
import { createApp } from "./create-app.ts";
import { GitHubCalls } from "./github-calls.ts";
import { ownersScopes, planFor, poolsIn, remainingAfter, webhookUrlFor } from "./plan.ts";
import { occupied, store, webhookSecretOf } from "./store.ts";
import { finishApp } from "./with-app.ts";

type Origin = SetupResult["origin"];

/** Gives the deployment a credential for GitHub. Run again, it goes on from where it stopped. */
export async function setUp(backend: Backend, request: SetupRequest, io: SetupIo): Promise<SetupResult> {
  const [{ pools }, deployment, secret] = await Promise.all([
    backend.overview(),
    backend.inspect("network"),
    AppSecret.read(backend, request),
  ]);
  const plan = planFor(pools, deployment, secret, request.scope);
  const github = new GitHubCalls(plan.scopes[0].origin, io.transport, backend.clock);
  const setup: Setup = { backend, request, io, plan, github };
  const { credential, origin } = await choose(setup, secret.at(plan.scopeKey));
  const result =
    credential.kind === "token"
      ? await withToken(setup, credential.token, origin)
      : await withApp(setup, credential, origin);
  await Promise.all(plan.pools.map(({ name }) => backend.backplane.wake(name)));
  return result;
}

async function choose(setup: Setup, entry: unknown): Promise<{ credential: Credential; origin: Origin }> {
  const { request, plan } = setup;
  const given = request.credential && parseCredential(request.credential, "the credential");
  const stored = entry === undefined || request.replace ? undefined : parseStored(entry);
  if (stored) {
    if (given && !isSame(given, stored)) throw occupied(plan.scopeKey);
    return { credential: stored, origin: "kept" };
  }
  if (given?.kind !== "token") refuseEnterprise(setup);
  if (given) return { credential: given, origin: "given" };
  return { credential: parseCredential(await createApp(setup), "GitHub's answer"), origin: "created" };
}

function parseStored(entry: unknown): Credential {
  try {
    return parseCredential(entry, "the stored credential");
  } catch (error) {
    throw new UserError(`${messageOf(error)}\nAdd --replace to replace it.`);
  }
}

function isSame(one: Credential, other: Credential): boolean {
  if (one.kind === "token") return other.kind === "token" && one.token === other.token;
  return other.kind === "app" && String(one.appId) === String(other.appId) && one.key.equals(other.key);
}

function refuseEnterprise({ plan: { scopes } }: Setup): void {
  if (scopes[0].kind !== "enterprise") return;
  throw new UserError(
    `An App cannot manage the runners of ${scopes[0].url}. Give a classic token that has manage_runners:enterprise and repo, with --token-file.`,
  );
}

async function withApp(
  setup: Setup,
  key: Extract<Credential, { kind: "app" }>,
  origin: Origin,
): Promise<SetupResult> {
  const { backend, request, plan, github } = setup;
  refuseEnterprise(setup);
  // A missing --webhook-url is said before anything is stored.
  webhookUrlFor(poolsIn(plan, ownersScopes(plan)), backend.place, request.webhookUrl);
  const app = await github.app(key);
  if (origin === "given" && request.credential) await store(setup, request.credential);
  return finishApp(setup, key, app, origin);
}

async function withToken(setup: Setup, token: string, origin: Origin): Promise<SetupResult> {
  const { backend, request, plan, github } = setup;
  const objections = await Promise.all(plan.scopes.map((scope) => github.objectionTo(token, scope)));
  const served = plan.scopes.filter((_, index) => objections[index] === undefined);
  if (served.length === 0) {
    throw new UserError(
      `GitHub does not let the ${origin === "kept" ? "stored " : ""}token list the runners of ${plan.scopes[0].url} (${objections[0]}). Check its permissions and its expiry. Nothing was changed.`,
    );
  }
  const hooked = poolsIn(plan, served).filter((pool) => !usesScaleSet(pool));
  const url = webhookUrlFor(hooked, backend.place, request.webhookUrl);
  if (origin === "given") await store(setup, { token });
  if (url) await webhookSecretOf(backend);
  return {
    credential: { kind: "token" },
    origin,
    scopes: served.map((scope) => scope.url),
    webhook: url
      ? { kind: "by-hand", url, scopes: [...new Set(hooked.map(({ target }) => target.scope))] }
      : { kind: "unneeded" },
    problems: [],
    remaining: remainingAfter(plan, served),
  };
}
