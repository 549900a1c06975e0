import * as z from "zod";
import { durationBetween } from "./duration.ts";
import { checkPatch, fallback, onceBothAreSound } from "./fallback.ts";
import { organisationUrl } from "./github-url.ts";
import { LIMITS } from "./limits.ts";
import { rerunInterrupted } from "./rerun.ts";
import { selectsWindows, template } from "./template.ts";
import { despiteMistakes, flag, numeric, section } from "./values.ts";

export const NO_FAILURE_LIMIT = -1;

const START_TIMEOUT = { linux: "10m", windows: "20m" };
const LABEL_VALUE = /^[A-Za-z0-9]([\w.-]{0,61}[A-Za-z0-9])?$/;

const namespace = z
  .string()
  .regex(
    /^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$/,
    "must be up to 63 lower-case letters, digits and hyphens, with no hyphen at either end.",
  );

const label = z
  .string()
  .trim()
  .min(1)
  .max(LIMITS.labelLength)
  .regex(/^[^,]*$/, "must not hold a comma. Write each label as its own item: [a, b].")
  .refine((text) => !/\p{C}/u.test(text), "must not hold control or invisible characters.");

const runnerCount = numeric(z.int().min(0).max(LIMITS.runnersPerPool));

const poolFields = z.strictObject({
  labels: z
    .array(label)
    .max(
      LIMITS.labelsPerPool - 1,
      `too many. The limit is ${LIMITS.labelsPerPool}, the pool's name included.`,
    )
    .default([])
    .describe("Labels besides the pool's name. A job matches when the pool has all of its `runs-on` labels."),
  namespace: namespace.optional().describe("Where this pool's pods run. The top-level `namespace` if unset."),
  source: z
    .enum(["webhook", "scale-set"])
    .default("webhook")
    .describe(
      "Where demand comes from: `webhook`, or a runner [`scale-set`](scale-sets.md) named like the pool.",
    ),
  adoptScaleSet: flag
    .default(false)
    .describe(
      "Whether to take over a scale set of this name that Rollcall did not create. It is never deleted.",
    ),
  minRunners: runnerCount.default(0).describe("Idle runners to keep on top of those that jobs need."),
  maxRunners: runnerCount.optional().describe("The most runners at once. No cap if unset; 0 starts none."),
  runnerGroup: z
    .string()
    .trim()
    .min(1)
    .optional()
    .describe("The name of an existing runner group. GitHub's default group if unset."),
  allowPublicRepositories: flag
    .default(false)
    .describe("Whether jobs from public repositories start runners."),
  failureLimit: numeric(
    z
      .int()
      .min(NO_FAILURE_LIMIT, { error: "must be 1 or more, or -1 for no limit." })
      .refine((limit) => limit !== 0, "0 would pause a healthy pool. Use 1 or more, or -1 for no limit."),
  )
    .default(5)
    .describe("How many standing faults pause the pool; -1 for no limit. Interruptions never count."),
  failureWindow: durationBetween("10m", "30d")
    .default("15m")
    .describe("How long a fault stands. At least 10m."),
  idleGrace: durationBetween("0s", "30d")
    .default("2m")
    .describe("How long a runner is online before it may be retired as surplus."),
  startTimeout: durationBetween("1s", "30d")
    .optional()
    .describe(
      `How long a scheduled pod has to come online. ${START_TIMEOUT.linux} if unset, or ${START_TIMEOUT.windows} when the template selects Windows.`,
    ),
  template: template.prefault({}).describe("The runner's pod: `metadata` and `spec`, as in Kubernetes."),
  rerunInterrupted: rerunInterrupted
    .default(false)
    .describe("Whether jobs lost to interruptions are [re-run](#re-runs): `true`, `false`, or a mapping."),
  fallback: fallback
    .optional()
    .describe("Other pods to launch when spot fails the pool, and for re-runs. None if unset."),
});

const pool = section(
  poolFields
    .superRefine(({ minRunners, maxRunners }, context) => {
      if (typeof minRunners !== "number" || typeof maxRunners !== "number") return;
      if (maxRunners < 0 || minRunners <= maxRunners) return;
      const message = `${minRunners} is above maxRunners (${maxRunners}). Lower it, or raise maxRunners.`;
      context.addIssue({ code: "custom", path: ["minRunners"], message });
    }, despiteMistakes)
    .superRefine(({ source, adoptScaleSet }, context) => {
      if (adoptScaleSet !== true || source !== "webhook") return;
      context.addIssue({ code: "custom", path: ["adoptScaleSet"], message: "goes with source: scale-set." });
    }, despiteMistakes)
    .superRefine(checkPatch, onceBothAreSound),
);

function poolNameObjection(name: string, namesake: string | undefined): string | undefined {
  if (!LABEL_VALUE.test(name)) {
    return "a pool's name is up to 63 letters, digits, '-', '_' and '.', with a letter or digit at each end.";
  }
  if (/^\d+$/.test(name)) return "a name of digits alone would lose its place in the order. Add a letter.";
  if (namesake === undefined) return undefined;
  return `differs from the pool ${namesake} only in case, which GitHub ignores. Rename one.`;
}

const pools = z.record(z.string(), pool).superRefine((all, context) => {
  const names = Object.keys(all);
  if (names.length > LIMITS.pools) {
    context.addIssue(`${names.length} pools are too many. The limit is ${LIMITS.pools}.`);
  }
  const earlier = new Map<string, string>();
  for (const name of names) {
    const message = poolNameObjection(name, earlier.get(name.toLowerCase()));
    if (message !== undefined) context.addIssue({ code: "custom", path: [name], message });
    earlier.set(name.toLowerCase(), name);
  }
}, despiteMistakes);

const configFields = z.strictObject({
  name: z
    .string()
    .regex(
      /^[A-Za-z]([A-Za-z0-9-]{0,61}[A-Za-z0-9])?$/,
      "must be up to 63 letters, digits and hyphens, start with a letter and not end with a hyphen.",
    )
    .default("rollcall")
    .describe("Names the deployment: its stack, its metrics and its RBAC objects."),
  github: section(
    z.strictObject({
      url: organisationUrl.describe("The organisation's URL, such as `https://github.com/acme`."),
    }),
  ).describe("Where runners register."),
  cluster: z
    .string()
    .regex(
      /^[A-Za-z0-9][\w-]{0,99}$/,
      "must be an EKS cluster's name (A-Z, a-z, 0-9, '-', '_'), not its ARN or URL.",
    )
    .describe("The name of an existing EKS cluster."),
  namespace: namespace.default("rollcall-runners").describe("Where runner pods run."),
  listener: flag
    .default(true)
    .describe("Whether a function watches pods and nodes. Without it, an eviction waits for the next audit."),
  pools: pools.describe("The pools by name. A pool's name is also its first label."),
});

function checkListener({ listener, pools }: z.output<typeof configFields>, context: z.RefinementCtx): void {
  const polled = Object.keys(pools).find((name) => pools[name]?.source === "scale-set");
  if (listener || polled === undefined) return;
  const message = `cannot be off, since it polls the scale set of the pool ${polled}. Remove this key, or use source: webhook.`;
  context.addIssue({ code: "custom", path: ["listener"], message });
}

/** Its output is also valid input. */
export const configSchema = section(
  configFields.superRefine(checkListener, { when: ({ issues }) => issues.length === 0 }),
).transform((config) => ({
  ...config,
  pools: Object.fromEntries(
    Object.entries(config.pools).map(([name, { template, ...pool }]) => [
      name,
      {
        ...pool,
        namespace: pool.namespace ?? config.namespace,
        startTimeout: pool.startTimeout ?? START_TIMEOUT[selectsWindows(template) ? "windows" : "linux"],
        template,
      },
    ]),
  ),
}));

/** What users write, in rollcall.yaml or as the construct's props. */
export type ConfigInput = z.input<typeof configSchema>;
/** The same with every default filled in. */
export type Config = z.output<typeof configSchema>;
