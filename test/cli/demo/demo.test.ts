import { describe, expect, it } from "vitest";
import { MemoryStore } from "../../../lib/sandbox/aws/memory-store.ts";
import { DEMO_EVENTS, playDemo, runDemo } from "../../../lib/sandbox/demo/demo.ts";
import { verdicts } from "../../../lib/sandbox/demo/verdicts.ts";
import { createWorld } from "../../../lib/sandbox/world.ts";

async function demo(events, run = runDemo) {
  const lines = [];
  const passed = await run({ print: (line) => lines.push(line), events });
  return { passed, output: lines.join("\n") };
}

describe("the demo", () => {
  it("serves every job through spot reclaims and a broken image", async () => {
    const { passed, output } = await demo(DEMO_EVENTS);
    expect(output).toMatch(/being reclaimed.*the pool pauses.*the pause is over/s);
    expect(output).not.toContain("FAILED");
    expect(passed).toBe(true);
  });

  it("fails when the image is never mended", async () => {
    const lasting = DEMO_EVENTS.map((event) => ({ ...event, for: undefined }));
    const { passed, output } = await demo(lasting, (options) => playDemo(new MemoryStore(), options));
    expect(output).toContain("FAILED every job was served");
    expect(output).toContain("FAILED the minimum came back");
    expect(passed).toBe(false);
  });

  it("fails when the ledger holds a fault against an interrupted runner", async () => {
    const world = createWorld({ config: { pools: { linux: { minRunners: 1 } } } });
    world.apply({ break: { pool: "linux", how: "crash" } });
    await world.runFor("5m");
    expect(verdicts(world, "linux", 1)[2].held).toBe(true);

    const fault = world.ledger.items().find(({ sk }) => sk.startsWith("fault#"));
    world.interrupted.push(fault.sk.slice("fault#".length));

    expect(verdicts(world, "linux", 1)[2]).toMatchObject({
      held: false,
      claim: expect.stringContaining("no interruption"),
    });
  });
});
