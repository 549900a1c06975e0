import type { HttpResponse } from "../../../runtime/runtime.ts";
import { appBody } from "../bodies/app.ts";
import { notFound, type Route, reply } from "../http.ts";
import type { Manifests } from "../manifests.ts";
import type { Webhooks } from "../webhooks.ts";
import type { World } from "../world.ts";

export function appRoutes(world: World, webhooks: Webhooks, manifests: Manifests): Route[] {
  const { app } = world;
  const hookConfig = (): HttpResponse => {
    if (!app.hook) return notFound();
    const { url, contentType } = app.hook;
    const config = {
      url: url || undefined,
      content_type: contentType,
      secret: "********",
      insecure_ssl: "0",
    };
    return reply(200, JSON.stringify(config));
  };
  return [
    {
      method: "GET",
      path: "/app",
      credential: "jwt",
      answer: () => reply(200, JSON.stringify(appBody(world))),
    },
    { method: "GET", path: "/app/hook/config", credential: "jwt", answer: hookConfig },
    {
      method: "PATCH",
      path: "/app/hook/config",
      credential: "jwt",
      answer: ({ body: { url, content_type, secret } }) => {
        if (!app.hook) return notFound();
        if (typeof url === "string") app.hook.url = url;
        if (typeof content_type === "string") app.hook.contentType = content_type;
        if (typeof secret === "string") webhooks.rotateSecret(secret);
        return hookConfig();
      },
    },
    {
      method: "POST",
      path: "/app-manifests/{code}/conversions",
      credential: "none",
      answer: ({ params }) => {
        const secrets = manifests.convert(params.code ?? "");
        return secrets ? reply(201, JSON.stringify({ ...appBody(world), ...secrets })) : notFound();
      },
    },
  ];
}
