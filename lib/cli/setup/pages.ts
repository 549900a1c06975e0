import { type Needs, permissionInWords } from "../../clients/github/permissions.ts";
import { ownerOf, type Scope } from "../../core/model/scope.ts";
import { html, Markup } from "../../core/util/markup.ts";

const STYLE = new Markup(`
:root { color-scheme: light dark; font: 16px/1.5 system-ui, sans-serif }
main { max-width: 44rem; margin: 3rem auto; padding: 0 1rem; overflow-wrap: anywhere }
table { border-collapse: collapse; width: 100% }
th, td { border-top: 1px solid #8885; padding: .5rem 1rem .5rem 0; text-align: left; vertical-align: top }
th { white-space: nowrap }
button { font: inherit; margin: 1rem .5rem 0 0; padding: .6rem 1.2rem; border: 0; border-radius: 6px;
  background: #1f6f3f; color: white; cursor: pointer }
button + button { background: #57606a }`);

/** An App that is about to be asked for. */
export interface Proposal {
  name: string;
  /** Its owner will own the App. */
  scope: Scope;
  needs: Needs;
  webhookUrl: string | undefined;
}

export function page(title: string, content: Markup): string {
  return html`<!doctype html><html lang="en"><meta charset="utf-8">
<meta name="viewport" content="width=device-width"><title>${title}</title><style>${STYLE}</style>
<main><h1>${title}</h1>${content}</main></html>`.text;
}

function manifestOf({ name, scope, needs, webhookUrl }: Proposal, redirectUrl: string): object {
  return {
    name,
    url: scope.url,
    description: "Registers Rollcall's self-hosted runners.",
    public: false,
    redirect_url: redirectUrl,
    ...(webhookUrl && { hook_attributes: { url: webhookUrl, active: true } }),
    default_events: needs.events.map((event) => event.name),
    default_permissions: Object.fromEntries(needs.permissions.map((each) => [each.name, each.level])),
  };
}

export function proposalPage(proposal: Proposal, redirectUrl: string, state: string): string {
  const { scope, needs, webhookUrl } = proposal;
  const owner = ownerOf(scope.name);
  const form = `settings/apps/new?state=${state}`;
  const row = (what: string, reason: string): Markup => html`<tr><th>${what}</th><td>${reason}</td></tr>`;
  // A repository's URL does not say whether its owner is an organisation.
  const personal =
    scope.kind === "repository"
      ? html`<button formaction="${scope.origin}/${form}">${owner} is my own account</button>`
      : [];
  return page(
    "Create Rollcall's GitHub App",
    html`<p>The App will be private to <b>${owner}</b> on ${new URL(scope.origin).host}. It asks only for what your pools need:</p>
<table>${needs.permissions.map((each) => row(permissionInWords(each), each.reason))}
${needs.events.map(({ name, reason }) => row(`The ${name} event`, reason))}</table>
<p>${webhookUrl ? html`GitHub will post events to <code>${webhookUrl}</code>.` : "It has no webhook, since scale sets need none."}</p>
<p>On GitHub you confirm its name, then install it. Its key goes to the deployment's secrets.</p>
<form method="post" action="${scope.origin}/organizations/${owner}/${form}">
<input type="hidden" name="manifest" value="${JSON.stringify(manifestOf(proposal, redirectUrl))}">
<button>Create it in the organisation ${owner}</button>${personal}</form>`,
  );
}
