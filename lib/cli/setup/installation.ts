import type { AppKey } from "../../clients/github/app-key.ts";
import { needsOf, permissionInWords, unmet } from "../../clients/github/permissions.ts";
import type { Scope } from "../../core/model/scope.ts";
import { type Millis, SECOND } from "../../core/util/time.ts";
import type { Setup } from "./context.ts";
import { type App, GitHubUnavailable, type Installation } from "./github-calls.ts";
import { poolsIn } from "./plan.ts";

const POLL_PACE = 2 * SECOND;
const OUTAGE_PACE = 60 * SECOND;

export function installUrlOf({ html_url }: App): string {
  return `${html_url}/installations/new`;
}

/** Undefined if the App is still not installed there at the deadline. */
export async function awaitInstallation(
  { github, backend: { clock }, io }: Setup,
  key: AppKey,
  scope: Scope,
  deadline: Millis,
): Promise<Installation | undefined> {
  io.progress(`Waiting for the App to be installed in ${scope.name}.`);
  while (clock.now() < deadline) {
    await clock.sleep(POLL_PACE);
    const installation = await github.installation(key, scope).catch(async (error: unknown) => {
      if (!(error instanceof GitHubUnavailable)) throw error;
      io.progress(`Still waiting: ${error.message}`);
      await clock.sleep(Math.max(0, Math.min(OUTAGE_PACE, deadline - clock.now())));
    });
    if (installation) return installation;
  }
  return undefined;
}

/** What keeps an installation from serving the scope's pools. */
export function shortfalls({ plan }: Setup, scope: Scope, installation: Installation): string[] {
  const { permissions, events } = unmet(needsOf(poolsIn(plan, [scope])), installation);
  const lacking = [...permissions.map(permissionInWords), ...events.map(({ name }) => `the ${name} event`)];
  return [
    ...(installation.suspended_at
      ? [`The App is suspended in ${scope.name}. Unsuspend it in the installation's settings.`]
      : []),
    ...(lacking.length > 0
      ? [
          `In ${scope.name} the App lacks ${lacking.join(", ")}. Add that under Permissions & events in its settings, then accept the change in the installation.`,
        ]
      : []),
  ];
}
