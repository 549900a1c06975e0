import { expect, it } from "vitest";
import { Patient } from "../../support/doctor.ts";

const namespace = "rollcall-runners";
const OWN = { name: "rollcall-busy", namespace };
const BUSY = { matchLabels: { "rollcall/busy": "rollcall" } };
const POOL = {
  containerMode: "kubernetes-novolume",
  template: { metadata: { labels: { team: "ci" } } },
  fallback: { template: { metadata: { labels: { capacity: "on-demand" } } } },
};

const where = (key, operator, values = undefined) => ({ matchExpressions: [{ key, operator, values }] });
const budget = (name, selector, status = undefined) => ({
  metadata: { name, namespace },
  spec: { selector },
  status,
});

async function findings({ add = [], remove = false, pool = POOL }) {
  const story = new Patient({ linux: pool });
  if (remove) story.cluster.budgets.remove(OWN);
  for (const each of add) story.cluster.budgets.apply(each);
  return (await story.diagnose()).findings.filter(({ check }) => check === "disruption-budget");
}

it("names every other budget that selects a spare, a busy runner or a job pod, and no more", async () => {
  const selecting = {
    empty: {},
    template: { matchLabels: { team: "ci" } },
    fallback: where("capacity", "In", ["spot", "on-demand"]),
    "job-pods": where("runner-pod", "Exists"),
    "not-web": where("app", "NotIn", ["web"]),
    spares: where("rollcall/busy", "DoesNotExist"),
    "a-copy": BUSY,
  };
  const unrelated = {
    "no-selector": undefined,
    web: { matchLabels: { app: "web" } },
    "other-deployment": { matchLabels: { "rollcall/busy": "green" } },
    "half-a-match": { matchLabels: { team: "ci" }, ...where("rollcall/pool", "NotIn", ["linux"]) },
  };
  const add = Object.entries({ ...selecting, ...unrelated }).map(([name, selector]) =>
    budget(name, selector),
  );
  const names = Object.keys(selecting);
  expect(await findings({ add })).toMatchObject([
    {
      result: "warning",
      message: expect.stringContaining(`budgets ${names.join(", ")} also select`),
      fix: expect.stringContaining(`-n ${namespace} ${names.join(" ")}.`),
    },
  ]);
});

it.each([
  ["was renamed", { remove: true, add: [budget("prod-rollcall-busy", BUSY)] }, "ok", /prod-rollcall-busy/],
  ["was widened to spares", { add: [budget(OWN.name, {})] }, "warning", /selects the wrong pods/],
  [
    "allows evictions",
    { add: [budget(OWN.name, BUSY, { disruptionsAllowed: 2 })] },
    "warning",
    /allows evictions/,
  ],
  [
    "is missing beside another",
    { remove: true, add: [budget("all", {})] },
    "warning",
    /budget all .* is missing/,
  ],
])("judges a budget that %s", async (_, cluster, result, says) => {
  expect(await findings(cluster)).toMatchObject([{ result, message: expect.stringMatching(says) }]);
});

it("leaves budgets to a pool that has turned Rollcall's off", async () => {
  expect(await findings({ pool: { disruptionBudget: false }, add: [budget("all", {})] })).toEqual([]);
});
