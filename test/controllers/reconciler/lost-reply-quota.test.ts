import { expect, it } from "vitest";
import { createWorld } from "../../../lib/sandbox/world.ts";

it("runs the job when the reply is lost for the very pod that fills the quota", async () => {
  const world = createWorld({ config: { pools: { linux: {} } } });
  const { calls } = world.host;
  calls.interfere = ({ operation, target }) => {
    if (operation !== "POST" || !target.includes("/pods")) return undefined;
    calls.interfere = undefined;
    return { when: "after", kind: "fail" };
  };
  world.cluster.onChange(
    ({ kind }) => kind === "pod-created" && world.cluster.breakPods(() => true, "quota"),
  );

  world.apply({ jobs: { count: 1, labels: ["linux"], runs: "1m" } });
  await world.runFor("10m");

  expect(world.result()).toMatchObject({
    jobs: { succeeded: 1 },
    pools: { linux: { launched: 1 } },
    leaked: 0,
  });
});
