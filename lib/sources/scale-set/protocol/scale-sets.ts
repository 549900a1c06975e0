import * as z from "zod/mini";
import { TransientError } from "../../../runtime/transient-error.ts";
import { type ActionsService, isMissing, Refused, readAnswer, unless } from "./actions-service.ts";

export const SETS = "_apis/runtime/runnerscalesets";
const AGENTS = "_apis/distributedtask/pools/0/agents";

const named = z.object({ id: z.int(), name: z.string() });
const setSchema = z.extend(named, {
  runnerGroupId: z.int(),
  labels: z.nullish(z.array(z.object({ name: z.string() }))),
});
const jitSchema = z.object({ runner: z.object({ id: z.int() }), encodedJITConfig: z.string() });

export interface SetSpec {
  name: string;
  groupId: number;
  labels: string[];
}

export type RemoteSet = SetSpec & { id: number };

export function listOf<T>(item: z.ZodMiniType<T>): z.ZodMiniType<{ value?: T[] | null }> {
  return z.object({ value: z.nullish(z.array(item)) });
}

function setOf({ id, name, runnerGroupId, labels }: z.infer<typeof setSchema>): RemoteSet {
  return { id, name, groupId: runnerGroupId, labels: (labels ?? []).map((label) => label.name) };
}

/** One scope's runner scale sets, and the runners in them. */
export class ScaleSets {
  constructor(readonly service: ActionsService) {}

  async groupId(groupName: string): Promise<number> {
    const [group] = await this.list("_apis/runtime/runnergroups/", { groupName }, named);
    if (!group) throw new TransientError("github-refused", `there is no runner group named ${groupName}`);
    return group.id;
  }

  async read(id: number): Promise<RemoteSet | undefined> {
    const text = await this.service.call({ method: "GET", path: `${SETS}/${id}` }).catch(unless(isMissing));
    return text === undefined ? undefined : setOf(readAnswer(text, setSchema));
  }

  async find({ name, groupId }: SetSpec): Promise<RemoteSet | undefined> {
    const [set] = await this.list(SETS, { runnerGroupId: String(groupId), name }, setSchema);
    return set && setOf(set);
  }

  /** Creates the set, or changes the one with this id. */
  async save({ name, groupId, labels }: SetSpec, id?: number): Promise<RemoteSet> {
    const body = {
      name,
      runnerGroupId: groupId,
      labels: labels.map((label) => ({ type: "System", name: label })),
      // A runner lives for one job, so updating itself would only delay that.
      RunnerSetting: { disableUpdate: true },
    };
    const [method, path] = id === undefined ? ["POST", SETS] : ["PATCH", `${SETS}/${id}`];
    return setOf(readAnswer(await this.service.call({ method, path, body }), setSchema));
  }

  async remove(id: number): Promise<void> {
    await this.service.call({ method: "DELETE", path: `${SETS}/${id}` }).catch(unless(isMissing));
  }

  /** Undefined if the name is taken. */
  async register(setId: number, name: string): Promise<{ id: number; jitConfig: string } | undefined> {
    const text = await this.service
      .call({
        method: "POST",
        path: `${SETS}/${setId}/generatejitconfig`,
        body: { name, workFolder: "_work" },
      })
      .catch(unless((refused) => refused.is("AgentExistsException")));
    if (text === undefined) return undefined;
    const { runner, encodedJITConfig } = readAnswer(text, jitSchema);
    return { id: runner.id, jitConfig: encodedJITConfig };
  }

  async runnerId(agentName: string): Promise<number | undefined> {
    return (await this.list(AGENTS, { agentName }, named)).find(({ name }) => name === agentName)?.id;
  }

  /** False if the runner is busy. */
  async deregister(id: number): Promise<boolean> {
    try {
      await this.service.call({ method: "DELETE", path: `${AGENTS}/${id}` });
      return true;
    } catch (error) {
      if (error instanceof Refused && error.is("AgentNotFoundException")) return true;
      if (error instanceof Refused && error.is("JobStillRunningException")) return false;
      throw error;
    }
  }

  private async list<T>(path: string, query: Record<string, string>, item: z.ZodMiniType<T>): Promise<T[]> {
    return readAnswer(await this.service.call({ method: "GET", path, query }), listOf(item)).value ?? [];
  }
}
