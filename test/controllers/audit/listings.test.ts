import { expect, it } from "vitest";
import { lineOf, Story } from "../../support/story.ts";

it("pays for few listings of quiet repositories, at a cold start and under a new token", async () => {
  const story = new Story({ linux: {} });
  story.github.addRepositories(60);
  const listings = [];
  story.respond = (request, answer) => {
    const response = answer();
    if (/actions\/runs\?/.test(lineOf(request)))
      listings.push({ ...response, token: request.headers.authorization });
    return response;
  };
  await story.runFor("65m");
  const tokens = [...new Set(listings.map(({ token }) => token))];
  expect(tokens).toHaveLength(2);
  for (const token of tokens) {
    const its = listings.filter((listing) => listing.token === token);
    expect(its.length).toBeGreaterThanOrEqual(120);
    // Those that were sent before the first answer came.
    expect(its.filter(({ status }) => status === 200).length).toBeLessThanOrEqual(8);
  }
  expect(new Set(listings.map(({ headers }) => headers.etag)).size).toBe(2);
});
