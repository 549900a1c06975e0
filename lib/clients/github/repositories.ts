import * as z from "zod/mini";
import { timeOf } from "../../core/observed/kubernetes-objects.ts";
import type { Millis } from "../../core/util/time.ts";
import { TransientError } from "../../runtime/transient-error.ts";
import type { Priority } from "./budget/budget.ts";
import { type GitHubClient, read } from "./client.ts";
import type { Reply } from "./http.ts";
import { repositorySchema } from "./job-payload.ts";
import type { Page } from "./page-cache.ts";

const listSchema = z.array(
  z.object({ full_name: z.string(), archived: z.nullish(z.boolean()), pushed_at: z.nullish(z.string()) }),
);

export interface ListedRepository {
  name: string;
  archived: boolean;
  pushedAt: Millis | undefined;
}

function listed(repositories: z.infer<typeof listSchema>): ListedRepository[] {
  return repositories.map(({ full_name, archived, pushed_at }) => ({
    name: full_name,
    archived: archived === true,
    pushedAt: timeOf(pushed_at),
  }));
}

/** Those of an organisation's or a repository's scope. GitHub has no list of an enterprise's. */
export async function listRepositories(
  github: GitHubClient,
  page: number,
  priority: Priority,
): Promise<Page<ListedRepository>> {
  const { kind, name } = github.scope;
  if (kind === "repository") return { items: [{ name, archived: false, pushedAt: undefined }], more: false };
  if (await github.appName()) {
    const items = (reply: Reply): ListedRepository[] =>
      listed(read(reply, z.object({ repositories: listSchema })).repositories);
    return github.page({ route: "GET /installation/repositories", parameters: {}, items, priority }, page);
  }
  // Oldest first, so that a new repository moves none to another page.
  const parameters = { ...github.path, sort: "created", direction: "asc" };
  return github.page({ route: "GET /orgs/{org}/repos", parameters, items: seenByToken, priority }, page);
}

/** A classic token without `repo` is shown the public repositories as if they were all. */
function seenByToken(reply: Reply): ListedRepository[] {
  const granted = reply.headers["x-oauth-scopes"];
  if (granted !== undefined && !String(granted).split(/,\s*/).includes("repo"))
    throw new TransientError("github-refused", "the token needs the repo scope to see private repositories");
  return listed(read(reply, listSchema));
}

/** Of a repository's scope. */
export async function isPublicRepository(github: GitHubClient): Promise<boolean> {
  const reply = await github.call("GET /repos/{owner}/{repo}", github.path, { priority: "launch" });
  return !read(reply, repositorySchema).private;
}
