import * as z from "zod";
import type { HttpResponse } from "../../../runtime/runtime.ts";
import { empty } from "../http.ts";
import { encodeJitConfig } from "../jit-config.ts";
import { registrationQuota } from "../limits.ts";
import type { Registration, Registry } from "../registry.ts";
import { LONGEST_NAME } from "../routes/runners.ts";
import type { World } from "../world.ts";
import type { OfSet, SetAnswer } from "./scale-set.ts";
import { exception, listOf, ok, SETS, type ServiceCall, type ServiceRoute, withBody } from "./wire.ts";

const AGENTS = "/_apis/distributedtask/pools/0/agents";
const registration = z.object({ name: z.string().min(1).max(LONGEST_NAME) });

/** The service's view of the runners, which it calls agents. */
export function agentRoutes(
  { timeline, quirks, counters }: World,
  registry: Registry,
  ofSet: OfSet,
): ServiceRoute[] {
  const quota = registrationQuota(quirks);
  let bannedUntil = -Infinity;

  function charge(): boolean {
    const now = timeline.now();
    if (now < bannedUntil) return false;
    if (!quota.affords(1, now)) {
      bannedUntil = now + quirks.registrationBan;
      return false;
    }
    quota.used++;
    return true;
  }

  const register: SetAnswer = (set, call) =>
    withBody(call, registration, ({ name }) => {
      if (!charge()) {
        counters.rateLimitRefusals++;
        return exception(429, "ConfigureTooManyRunnersException", "Too many runners were registered lately.");
      }
      if (registry.named(name))
        return exception(409, "AgentExistsException", `A runner named ${name} exists.`);
      const runner = registry.register(name, { labels: [], group: set.settings.group, scaleSetId: set.id });
      return ok({ runner: agentFields(runner), encodedJITConfig: encodeJitConfig(runner) });
    });

  function list({ url, scope }: ServiceCall): HttpResponse {
    return listOf(registry.listIn(scope(), url.searchParams.get("agentName")).map(agentFields));
  }

  function get({ params, scope }: ServiceCall): HttpResponse {
    const runner = registry.withIdIn(scope(), Number(params.agent));
    return runner ? ok(agentFields(runner)) : agentNotFound();
  }

  function remove({ params, scope }: ServiceCall): HttpResponse {
    const runner = registry.withIdIn(scope(), Number(params.agent));
    if (!runner) return quirks.absentAgentStatus === 404 ? agentNotFound() : empty(204);
    if (runner.foreign) counters.foreignWrites++;
    if (registry.readsBusy(runner)) {
      return exception(quirks.busyAgentStatus, "JobStillRunningException", `${runner.name} has a job.`);
    }
    registry.remove(runner);
    return empty(204);
  }

  const credential = "admin";
  return [
    {
      method: "POST",
      path: `${SETS}/{set}/generatejitconfig`,
      credential,
      purpose: "register",
      answer: ofSet(register),
    },
    { method: "GET", path: AGENTS, credential, answer: list },
    { method: "GET", path: `${AGENTS}/{agent}`, credential, answer: get },
    { method: "DELETE", path: `${AGENTS}/{agent}`, credential, answer: remove },
  ];
}

function agentFields({ id, name, scaleSetId = 0 }: Registration): object {
  return { id, name, runnerScaleSetId: scaleSetId };
}

function agentNotFound(): HttpResponse {
  return exception(404, "AgentNotFoundException", "There is no runner with that id.");
}
