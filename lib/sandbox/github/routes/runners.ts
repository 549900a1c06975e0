import type { HttpResponse } from "../../../runtime/runtime.ts";
import { stamp } from "../bodies/common.ts";
import type { RunnerScope } from "../directory.ts";
import { type Call, empty, notFound, paged, type Route, refusal, reply } from "../http.ts";
import { encodeJitConfig } from "../jit-config.ts";
import type { Registration, Registry } from "../registry.ts";
import type { World } from "../world.ts";
import { inScopes, type ScopedRoute } from "./scoped.ts";

const RUNNERS = "/actions/runners";
export const LONGEST_NAME = 64;
export const LONGEST_LABEL = 256;
export const MOST_LABELS = 100;

export function runnerRoutes(world: World, registry: Registry): Route[] {
  const runnerFields = (runner: Registration): object => ({
    id: runner.id,
    name: runner.name,
    os: runner.everOnline ? "Linux" : "unknown",
    status: runner.online ? "online" : "offline",
    busy: registry.readsBusy(runner),
    version: runner.version,
    ephemeral: !runner.foreign,
    runner_group_id: runner.group.id,
    labels: runner.labels.map((name, index) => ({ id: index + 1, name, type: "custom" })),
  });
  const runnerBody = (runner: Registration): string => JSON.stringify(runnerFields(runner));

  function register(
    { groups }: RunnerScope,
    { body: { name, labels, runner_group_id: groupId } }: Call,
  ): HttpResponse {
    if (!isText(name, LONGEST_NAME)) return invalid(`name must have 1 to ${LONGEST_NAME} characters`);
    if (!areLabels(labels)) {
      return invalid(`labels must be 1 to ${MOST_LABELS} strings of 1 to ${LONGEST_LABEL} characters`);
    }
    if (!Number.isInteger(groupId)) return invalid("runner_group_id must be an integer");
    const group = groups.find(({ id }) => id === groupId);
    if (!group) return notFound();
    if (registry.named(name))
      return refusal(409, `Already exists - A runner with the name ${name} already exists.`);
    const runner = registry.register(name, { labels, group });
    return reply(
      201,
      JSON.stringify({ runner: runnerFields(runner), encoded_jit_config: encodeJitConfig(runner) }),
    );
  }

  function list(scope: RunnerScope, { url }: Call): HttpResponse {
    return paged(url, "runners", registry.listIn(scope, url.searchParams.get("name")), runnerBody);
  }

  function get(scope: RunnerScope, { params }: Call): HttpResponse {
    const runner = registry.withIdIn(scope, Number(params.id));
    return runner ? reply(200, runnerBody(runner)) : notFound();
  }

  function remove(scope: RunnerScope, { params }: Call): HttpResponse {
    const runner = registry.withIdIn(scope, Number(params.id));
    if (!runner) return world.quirks.deleteOfGoneRunner === 404 ? notFound() : empty(204);
    if (runner.foreign) world.counters.foreignWrites++;
    if (registry.readsBusy(runner)) {
      return refusal(
        422,
        `Bad request - Runner ${runner.name} is currently running a job and cannot be deleted.`,
      );
    }
    registry.remove(runner);
    return empty(204);
  }

  function deprecation(_: RunnerScope, { params: { version = "" } }: Call): HttpResponse {
    const { deprecations } = world.versions;
    if (!deprecations) return notFound();
    const at = deprecations[version];
    const date = at === undefined ? null : stamp(at);
    return reply(
      200,
      JSON.stringify({
        runner_version: version,
        registration_deprecates_at: date,
        runtime_deprecates_at: date,
      }),
    );
  }

  const routes: ScopedRoute[] = [
    { method: "POST", path: `${RUNNERS}/generate-jitconfig`, purpose: "register", answer: register },
    { method: "GET", path: RUNNERS, answer: list },
    { method: "GET", path: `${RUNNERS}/{id}`, answer: get },
    { method: "GET", path: `${RUNNERS}/deprecations/{version}`, answer: deprecation },
    { method: "DELETE", path: `${RUNNERS}/{id}`, answer: remove },
  ];
  return routes.flatMap((route) => inScopes(world, route));
}

function invalid(why: string): HttpResponse {
  return refusal(422, `Invalid request: ${why}.`);
}

function isText(value: unknown, longest: number): value is string {
  return typeof value === "string" && value.length > 0 && value.length <= longest;
}

function areLabels(value: unknown): value is string[] {
  if (!Array.isArray(value) || value.length === 0 || value.length > MOST_LABELS) return false;
  return value.every((label) => isText(label, LONGEST_LABEL));
}
