import * as z from "zod/mini";
import { type GitHubClient, read } from "./client.ts";
import type { Reply } from "./http.ts";

/** Every pass reads the list from the ledger, so one of more than a thousand is left unknown. */
const MOST_PAGES = 10;

const repositoriesSchema = z.object({ repositories: z.array(z.object({ full_name: z.string() })) });
const organisationsSchema = z.object({ organizations: z.array(z.object({ login: z.string() })) });

const OF_ORGANISATION = {
  route: "GET /orgs/{org}/actions/runner-groups/{runner_group_id}/repositories",
  items: (reply: Reply): string[] =>
    read(reply, repositoriesSchema).repositories.map((each) => each.full_name),
};
const OF_ENTERPRISE = {
  route: "GET /enterprises/{enterprise}/actions/runner-groups/{runner_group_id}/organizations",
  items: (reply: Reply): string[] => read(reply, organisationsSchema).organizations.map((each) => each.login),
};

/** The repositories or organisations that a group is kept for, in lower case. Undefined if they are too many. */
export async function listSelected(github: GitHubClient, groupId: number): Promise<string[] | undefined> {
  const listing = github.scope.kind === "enterprise" ? OF_ENTERPRISE : OF_ORGANISATION;
  const parameters = { ...github.path, runner_group_id: groupId };
  const names: string[] = [];
  for (let page = 1; page <= MOST_PAGES; page++) {
    const { items, more } = await github.page({ ...listing, parameters, priority: "upkeep" }, page);
    names.push(...items.map((name) => name.toLowerCase()));
    if (!more) return names;
  }
  return undefined;
}
