import { expect, it } from "vitest";
import { follow } from "../../../lib/listener/follow.ts";

it("lets go of the first listing once the sink has had it", async () => {
  const listed = { items: ["a", "b"], version: "1" };
  const given = [];
  const sink = { replace: (items) => given.push(...items), change() {} };

  await follow({}, undefined, sink, AbortSignal.abort(), listed);

  expect(given).toEqual(["a", "b"]);
  expect(listed.items).toEqual([]);
});
