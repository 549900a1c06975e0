import * as z from "zod";
import type { RerunPolicy } from "../core/model/pool.ts";
import { flag, section } from "./values.ts";

const workflows = z.array(z.string().trim().min(1));

const limited = section(
  z.strictObject({
    only: workflows
      .min(1, "is empty, so nothing would be re-run. Name a workflow, or set rerunInterrupted to false.")
      .optional()
      .describe("Re-run only these workflows, each given by its `name` or its file's name. All if unset."),
    except: workflows.default([]).describe("Never re-run these workflows, even if `only` names them."),
  }),
);

export const rerunInterrupted = z.union([flag, limited], {
  error: "must be true, false or a mapping such as { except: [deploy.yml] }.",
});

export function rerunPolicy(setting: Exclude<z.output<typeof rerunInterrupted>, false>): RerunPolicy {
  return setting === true ? { except: [] } : setting;
}
