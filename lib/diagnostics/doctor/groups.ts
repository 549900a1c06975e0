import type { Pool } from "../../core/model/pool.ts";
import { runnerGroupOf, type Scope, scopeOf } from "../../core/model/scope.ts";
import { WebhookSource } from "../../sources/webhook/source.ts";
import { attempt } from "./attempt.ts";
import { type Finding, failed, needs, ok, type Verdict, warning } from "./finding.ts";
import type { Session } from "./session.ts";

/** Each pool's runner group, and whether GitHub and the pool agree about public repositories. */
export async function checkGroups({ inspector, github, pools }: Session): Promise<Finding[]> {
  const { scope } = github;
  // Both sources read groups in the same way.
  const source = new WebhookSource(github, inspector.runtime.clock);
  const checkGroup = async (name: string | undefined): Promise<Finding[]> => {
    let admits: boolean | undefined;
    const find = async (): Promise<Verdict> => {
      admits = await source.admitsPublicRepositories(name);
      return ok(`The runner group ${name ?? "Default"} exists.`);
    };
    const found = await attempt(inspector, find, {
      "github-refused": `Create the group at ${groupsPage(scope)}, or correct the pool's runnerGroup.`,
    });
    return pools
      .filter((pool) => runnerGroupOf(pool) === name)
      .flatMap((pool) => {
        const unknown = scope.kind === "repository" ? found : needs("runner-group");
        return findings(pool, found, admits === undefined ? unknown : judgePublic(pool, scope, admits));
      });
  };
  return (await Promise.all([...new Set(pools.map(runnerGroupOf))].map(checkGroup))).flat();
}

export function skipGroups(pools: readonly Pool[], why: Verdict): Finding[] {
  return pools.flatMap((pool) => findings(pool, why, why));
}

function findings({ name: subject, target }: Pool, group: Verdict, openness: Verdict): Finding[] {
  const open: Finding = { check: "public-repositories", subject, ...openness };
  return scopeOf(target.scope).kind === "repository"
    ? [open]
    : [{ check: "runner-group", subject, ...group }, open];
}

function judgePublic(pool: Pool, scope: Scope, admits: boolean): Verdict {
  const allow = `set pools.${pool.name}.allowPublicRepositories: true`;
  if (admits && pool.allowPublicRepositories) return ok("Public repositories are allowed, as configured.");
  if (scope.kind === "repository") {
    return admits
      ? failed(
          "The repository is public, so its jobs start no runners.",
          `Make it private or, if anyone's pull request may run in your cluster, ${allow}.`,
        )
      : ok("The repository is private.");
  }
  const group = `The runner group ${pool.runnerGroup ?? "Default"}`;
  const box = `"Allow public repositories" in the group at ${groupsPage(scope)}`;
  if (admits) {
    return failed(
      `${group} admits public repositories, whose jobs could take this pool's runners, so it keeps no spares.`,
      `Clear ${box}, or ${allow}.`,
    );
  }
  return pool.allowPublicRepositories
    ? warning(
        `${group} keeps out public repositories, so their jobs get no runner.`,
        `Tick ${box}, or remove the pool's allowPublicRepositories.`,
      )
    : ok(`${group} keeps out public repositories.`);
}

function groupsPage({ kind, origin, name }: Scope): string {
  return `${origin}/${kind === "enterprise" ? "enterprises" : "organizations"}/${name}/settings/actions/runner-groups`;
}
