import * as z from "zod";
import { iso } from "../../../core/util/time.ts";
import type { HttpResponse } from "../../../runtime/runtime.ts";
import type { RunnerGroup } from "../directory.ts";
import { empty } from "../http.ts";
import type { Registry } from "../registry.ts";
import { LONGEST_LABEL, MOST_LABELS } from "../routes/runners.ts";
import type { Site } from "../types.ts";
import type { World } from "../world.ts";
import type { OfSet, ScaleSet, SetAnswer, SetSettings } from "./scale-set.ts";
import type { ScaleSets } from "./sets.ts";
import { exception, listOf, ok, SETS, type ServiceCall, type ServiceRoute, withBody } from "./wire.ts";

const label = z.string().min(1).max(LONGEST_LABEL);
const changes = z.object({
  name: label.optional(),
  runnerGroupId: z.int().optional(),
  labels: z
    .array(z.object({ name: label }))
    .max(MOST_LABELS)
    .nullish(),
  RunnerSetting: z.object({ disableUpdate: z.boolean().optional() }).optional(),
});
const creation = changes.extend({ name: label });

export function setFields(site: Site, { id, settings, createdAt, statistics }: ScaleSet): object {
  return {
    id,
    name: settings.name,
    runnerGroupId: settings.group.id,
    runnerGroupName: settings.group.name,
    labels: settings.labels.map((name) => ({ type: "System", name })),
    RunnerSetting: { disableUpdate: settings.disableUpdate },
    createdOn: iso(createdAt),
    runnerJitConfigUrl: `${site.service}${SETS}/${id}/generatejitconfig`,
    statistics,
  };
}

export function setRoutes(
  { site, quirks }: World,
  sets: ScaleSets,
  registry: Registry,
  ofSet: OfSet,
): ServiceRoute[] {
  const groupFields = (group: RunnerGroup): object => ({
    id: group.id,
    name: group.name,
    size: registry.list().filter((runner) => runner.group === group).length,
    isDefaultGroup: group === group.scope.defaultGroup,
  });

  function listGroups({ url, scope }: ServiceCall): HttpResponse {
    const name = url.searchParams.get("groupName");
    const groups = name === null ? scope().groups : [scope().groupNamed(name) ?? []].flat();
    return listOf(groups.map(groupFields));
  }

  function list({ url: { searchParams }, scope }: ServiceCall): HttpResponse {
    const name = searchParams.get("name");
    const groupId = searchParams.get("runnerGroupId");
    const found = (name === null ? sets.list() : sets.named(name)).filter(
      ({ settings }) =>
        settings.group.scope === scope() && (groupId === null || settings.group.id === Number(groupId)),
    );
    return listOf(found.map((set) => setFields(site, set)));
  }

  /** What is left out stays as it was. */
  function save(before: SetSettings, wanted: z.infer<typeof changes>, existing?: ScaleSet): HttpResponse {
    const group = before.group.scope.groups.find(
      ({ id }) => id === (wanted.runnerGroupId ?? before.group.id),
    );
    if (!group)
      return exception(404, "RunnerGroupNotFoundException", "There is no runner group with that id.");
    const name = wanted.name ?? before.name;
    if (sets.named(name, group).some((other) => other !== existing)) {
      return exception(
        409,
        "RunnerScaleSetExistsException",
        `${group.name} already has a set named ${name}.`,
      );
    }
    const labels = wanted.labels?.length ? wanted.labels.map((each) => each.name) : before.labels;
    const settings = {
      name,
      group,
      labels: quirks.keepsFirstLabelOnly ? labels.slice(0, 1) : labels,
      disableUpdate: wanted.RunnerSetting?.disableUpdate ?? before.disableUpdate,
    };
    if (existing) sets.update(existing, settings);
    return ok(setFields(site, existing ?? sets.create(settings, false)));
  }

  const create = (call: ServiceCall): HttpResponse =>
    withBody(call, creation, (wanted) => {
      const { name } = wanted;
      return save({ name, labels: [name], group: call.scope().defaultGroup, disableUpdate: false }, wanted);
    });

  const update: SetAnswer = (set, call) =>
    withBody(call, changes, (wanted) =>
      save(set.settings, quirks.patchIgnoresLabels ? { ...wanted, labels: undefined } : wanted, set),
    );

  const remove: SetAnswer = (set) => {
    if (set.running.size > 0) {
      return exception(quirks.busyAgentStatus, "JobStillRunningException", "A runner of the set has a job.");
    }
    sets.delete(set);
    return empty(204);
  };

  const credential = "admin";
  return [
    { method: "GET", path: "/_apis/runtime/runnergroups/?", credential, answer: listGroups },
    { method: "GET", path: SETS, credential, answer: list },
    { method: "POST", path: SETS, credential, answer: create },
    { method: "GET", path: `${SETS}/{set}`, credential, answer: ofSet((set) => ok(setFields(site, set))) },
    { method: "PATCH", path: `${SETS}/{set}`, credential, answer: ofSet(update) },
    { method: "DELETE", path: `${SETS}/{set}`, credential, answer: ofSet(remove) },
  ];
}
