import { expect, it } from "vitest";
import { follow } from "../../../lib/controllers/listener/follow.ts";

it("lets go of the first listing once the sink has had it", async () => {
  const listed = { items: ["a", "b"], version: "1" };
  const given = [];
  const stop = new AbortController();
  const replace = (items) => {
    given.push(...items);
    stop.abort();
  };

  await follow({}, undefined, { replace, change() {} }, stop.signal, Promise.resolve(listed));

  expect(given).toEqual(["a", "b"]);
  expect(listed.items).toEqual([]);
});
