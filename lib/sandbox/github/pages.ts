import { html, type Markup } from "../../core/util/markup.ts";
import type { HttpRequest, HttpResponse } from "../../runtime/runtime.ts";
import type { Manifest, Manifests } from "./manifests.ts";
import { Router } from "./router.ts";
import type { World } from "./world.ts";

interface Visit {
  url: URL;
  params: Record<string, string | undefined>;
  form: URLSearchParams;
}

interface Page {
  method: "GET" | "POST";
  path: string;
  answer(visit: Visit): HttpResponse;
}

function page(status: number, title: string, content: Markup = html``): HttpResponse {
  const { text } =
    html`<!doctype html><title>${title}</title><p>Simulated GitHub</p><h1>${title}</h1>${content}`;
  return { status, headers: { "content-type": "text/html; charset=utf-8" }, body: text };
}

function hidden(name: string, value: string): Markup {
  return html`<input type="hidden" name="${name}" value="${value}">`;
}

/** The web pages on which someone who is signed in creates an App from a manifest, and installs it. */
export class Pages {
  private readonly router: Router<Page>;

  constructor(
    private readonly world: World,
    private readonly manifests: Manifests,
  ) {
    const review = (visit: Visit): HttpResponse => this.withManifest(visit, this.review);
    this.router = new Router<Page>(world.site.web, [
      { method: "POST", path: "/settings/apps/new", answer: review },
      { method: "POST", path: "/organizations/{org}/settings/apps/new", answer: review },
      { method: "POST", path: "/settings/apps", answer: (visit) => this.withManifest(visit, this.create) },
      { method: "GET", path: "/apps/{slug}/installations/new", answer: (visit) => this.offer(visit) },
      { method: "POST", path: "/apps/{slug}/installations", answer: (visit) => this.install(visit) },
    ]);
  }

  /** Undefined unless the request is for a page. */
  handle({ method, url: address, body }: HttpRequest): HttpResponse | undefined {
    const url = new URL(address);
    const found = this.router.find(method, url);
    return found?.route.answer({ url, params: found.params, form: new URLSearchParams(body) });
  }

  private withManifest(visit: Visit, next: (visit: Visit, manifest: Manifest) => HttpResponse): HttpResponse {
    const { org } = visit.params;
    if (org && !this.world.directory.owner(org)) return page(404, "Not Found");
    const manifest = this.manifests.check(visit.form.get("manifest") ?? "");
    return typeof manifest === "string" ? page(422, manifest) : next(visit, manifest);
  }

  private readonly review = ({ url }: Visit, manifest: Manifest): HttpResponse =>
    page(
      200,
      `Create GitHub App ${manifest.name}`,
      html`<form method="post" action="/settings/apps">
${hidden("manifest", JSON.stringify(manifest))}${hidden("state", url.searchParams.get("state") ?? "")}
<button>Create GitHub App</button></form>`,
    );

  private readonly create = ({ form }: Visit, manifest: Manifest): HttpResponse => {
    const back = new URL(manifest.redirect_url);
    back.searchParams.set("code", this.manifests.create(manifest));
    back.searchParams.set("state", form.get("state") ?? "");
    return { status: 302, headers: { location: back.href }, body: "" };
  };

  private offer({ params }: Visit): HttpResponse {
    const { app, site } = this.world;
    if (params.slug !== app.slug) return page(404, "Not Found");
    return page(
      200,
      `Install ${app.slug}`,
      html`<form method="post" action="/apps/${app.slug}/installations">
${hidden("owner", site.organisation)}<button>Install</button></form>`,
    );
  }

  private install({ params, form }: Visit): HttpResponse {
    const { app, directory } = this.world;
    const site = directory.owner(form.get("owner") ?? "");
    if (params.slug !== app.slug || !site) return page(404, "Not Found");
    app.install(site.organisation);
    return page(200, `${app.slug} is installed`);
  }
}
