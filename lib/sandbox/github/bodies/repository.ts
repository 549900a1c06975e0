import type { Millis } from "../../../core/util/time.ts";
import type { Repository } from "../run.ts";
import { LONG_AGO, links, owner, perSite, stamp } from "./common.ts";

const NAME = "<name>";
const LINKS = `archive assignees blobs branches collaborators comments commits compare contents contributors
  deployments downloads events forks git_commits git_refs git_tags hooks issue_comment issue_events issues keys
  labels languages merges milestones notifications pulls releases stargazers statuses subscribers subscription
  tags teams trees`;
const COUNTS =
  "forks forks_count open_issues open_issues_count size stargazers_count watchers watchers_count";
const FLAGS = "fork archived disabled has_downloads has_issues has_projects has_wiki has_pages";
const UNSET = "description homepage language license mirror_url";

function each(names: string, value: unknown): object {
  return Object.fromEntries(names.split(" ").map((name) => [name, value]));
}

/** The text after the opening brace, cut wherever the repository's name goes. */
const template = perSite((site) => {
  const fullName = `${site.organisation}/${NAME}`;
  const url = `${site.api}/repos/${fullName}`;
  const { host } = new URL(site.web);
  const fields = {
    name: NAME,
    full_name: fullName,
    owner: owner(site),
    default_branch: "main",
    created_at: LONG_AGO,
    updated_at: LONG_AGO,
    url,
    html_url: `${site.web}/${fullName}`,
    svn_url: `${site.web}/${fullName}`,
    clone_url: `${site.web}/${fullName}.git`,
    git_url: `git://${host}/${fullName}.git`,
    ssh_url: `git@${host}:${fullName}.git`,
    ...links(url, LINKS),
    ...each(COUNTS, 0),
    ...each(FLAGS, false),
    ...each(UNSET, null),
  };
  return JSON.stringify(fields).slice(1).split(NAME);
});

export function repositoryBody(repository: Repository, pushedAt: Millis = repository.pushedAt): string {
  const own = JSON.stringify({
    id: repository.id,
    node_id: `R_${repository.id}`,
    private: repository.private,
    visibility: repository.private ? "private" : "public",
    pushed_at: stamp(pushedAt),
  });
  return `${own.slice(0, -1)},${template(repository.site).join(repository.name)}`;
}

/** As when it is read by itself. */
export function fullRepositoryBody(repository: Repository): string {
  return `${repositoryBody(repository).slice(0, -1)},"has_discussions":false,"network_count":0,"subscribers_count":0}`;
}
