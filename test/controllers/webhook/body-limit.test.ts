import { describe, expect, it } from "vitest";
import { MIB } from "../../../lib/config/file.ts";
import { createWorld } from "../../../lib/sandbox/world.ts";
import { jobEvent, signed } from "../../support/webhooks.ts";

describe("a webhook's body", () => {
  async function post(bytes, name = "") {
    const world = createWorld({ config: { pools: { linux: {} } } });
    const event = JSON.stringify(jobEvent("queued", { name }));
    const answer = world.host.postWebhook(signed(world.secrets.webhook, event.padEnd(bytes)));
    await world.runFor("1s");
    return { ...(await answer), jobs: world.ledger.items().filter(({ sk }) => sk.startsWith("job#")).length };
  }

  it("is taken at 4 MiB", async () => {
    expect(await post(4 * MIB)).toMatchObject({ status: 202, jobs: 1 });
  });

  it.each([
    ["one byte more", 4 * MIB + 1, ""],
    ["as many characters, if one takes two bytes", 4 * MIB, "é"],
  ])("is refused at %s", async (_, length, name) => {
    expect(await post(length, name)).toEqual({
      status: 413,
      body: "The body is over 4194304 bytes.\n",
      jobs: 0,
    });
  });
});
