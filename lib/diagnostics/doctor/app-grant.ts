import * as z from "zod/mini";
import { read } from "../../clients/github/client.ts";
import { needsOf, permissionInWords, unmet } from "../../clients/github/permissions.ts";
import { brief } from "../../core/util/text.ts";
import { attempt } from "./attempt.ts";
import { failed, needs, ok, skipped, type Verdict, warning } from "./finding.ts";
import type { Session } from "./session.ts";

const installationSchema = z.object({
  html_url: z.string(),
  permissions: z.record(z.string(), z.string()),
  events: z.array(z.string()),
  repository_selection: z.optional(z.string()),
});

/** Those of a classic token. Any one of a list will do. */
const TOKEN_SCOPES = {
  organisation: ["admin:org", "manage_runners:org"],
  repository: ["repo"],
  enterprise: ["manage_runners:enterprise", "admin:enterprise"],
};

/** Goes by the installation, since a permission that its owner has yet to accept is of no use. */
export async function checkGrant(session: Session): Promise<{ permissions: Verdict; events: Verdict }> {
  const { inspector, github, pools, app } = session;
  const route = github.routes.installation;
  if (!app || !route)
    return { permissions: judgeToken(session), events: skipped("A token has no events of its own.") };

  let events = needs("permissions");
  const permissions = await attempt(inspector, async () => {
    const reply = await github.call(route, github.path, { account: "app", priority: "launch" });
    const installation = read(reply, installationSchema);
    const needed = needsOf(pools);
    const lacking = unmet(needed, installation);
    const accept = `then accept the change at ${installation.html_url}`;
    const [event] = lacking.events;
    events = event
      ? failed(
          `The App is not subscribed to ${event.name}, which is needed ${event.reason}.`,
          `Subscribe to Workflow job under Permissions & events in the App's settings, ${accept}`,
        )
      : ok("The App is subscribed to workflow_job.");
    if (lacking.permissions.length > 0) {
      const each = lacking.permissions.map((lack) => `${permissionInWords(lack)}, needed ${lack.reason}`);
      return failed(
        `The App lacks ${each.join("; and ")}.`,
        `Grant that under Permissions & events in the App's settings, ${accept}`,
      );
    }
    return (
      refusedListing(session, "Check the organisation's IP allow list, and the secret's installationId.") ??
      partlyInstalled(session, installation) ??
      ok(`The App has ${needed.permissions.map(permissionInWords).join(", ")}.`)
    );
  });
  return { permissions, events };
}

function partlyInstalled(
  { github }: Session,
  installation: z.infer<typeof installationSchema>,
): Verdict | undefined {
  if (github.scope.kind !== "organisation" || installation.repository_selection !== "selected")
    return undefined;
  return warning(
    "The App is installed on selected repositories only. A job in any other sends no webhook, and cannot be read or re-run.",
    `Choose All repositories at ${installation.html_url}, or limit the runner groups to the same repositories.`,
  );
}

function judgeToken(session: Session): Verdict {
  const { github, listing, pools } = session;
  const enough = TOKEN_SCOPES[github.scope.kind];
  const needed = needsOf(pools).permissions.map(permissionInWords);
  const fineGrained = needed.length > 0 ? `, or a fine-grained one with ${needed.join(", ")}` : "";
  const fix = `Store a classic token with the scope ${enough[0]}${fineGrained}: rollcall setup --replace --token-file FILE`;
  const header = listing.headers["x-oauth-scopes"];
  const granted = header === undefined ? undefined : String(header).split(/,\s*/);
  if (granted && !enough.some((scope) => granted.includes(scope)))
    return failed(`The token lacks the scope ${enough[0]}.`, fix);
  const shown = granted
    ? "has the scope to manage runners"
    : "can list runners. GitHub shows no more of its rights";
  return refusedListing(session, fix) ?? ok(`The token ${shown}.`);
}

function refusedListing({ listing: { status, message } }: Session, fix: string): Verdict | undefined {
  return status < 300
    ? undefined
    : failed(`GitHub refuses to list the runners: ${status} ${brief(message)}`, fix);
}
