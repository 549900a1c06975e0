import { describe, expect, it } from "vitest";
import { createWorld } from "../../../lib/sandbox/world.ts";

const oneJob = { jobs: { count: 1, labels: ["linux"], runs: "1m" } };

function deleteAnchor({ cluster }) {
  const { namespace, name } = cluster.configMaps[0].metadata;
  const url = `https://cluster.invalid/api/v1/namespaces/${namespace}/configmaps/${name}`;
  cluster.handle({ method: "DELETE", url, headers: { authorization: `Bearer ${cluster.token}` } });
}

describe("a deleted anchor", () => {
  it("costs the runner that it owned, and not its replacement too", async () => {
    const world = createWorld({ config: { pools: { linux: { minRunners: 1 } } } });
    await world.runFor("5m");

    deleteAnchor(world);
    await world.runFor("5m");

    expect(world.result().pools.linux).toMatchObject({ idle: 1, launched: 2, interruptions: 1, faults: 0 });
  });

  it("costs an empty pool nothing", async () => {
    const world = createWorld({ config: { pools: { linux: {} } } });
    world.apply(oneJob);
    await world.runFor("5m");

    deleteAnchor(world);
    world.apply(oneJob);
    await world.runFor("5m");

    expect(world.result()).toMatchObject({
      jobs: { succeeded: 2 },
      pools: { linux: { launched: 2, interruptions: 0 } },
    });
  });
});
