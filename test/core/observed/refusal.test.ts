import { expect, it } from "vitest";
import { classifyRefusal } from "../../../lib/core/observed/refusal.ts";

it("does not blame the spec for a 403 from an API server that is still filling its caches", () => {
  const message = 'pods "linux-1" is forbidden: not yet ready to handle request';

  expect(classifyRefusal({ status: 403, reason: "Forbidden", message })).toMatchObject({
    verdict: "waiting",
    cause: "cluster-unavailable",
  });
});
