import { randomBytes } from "node:crypto";
import * as z from "zod/mini";
import { isLoopback } from "../../core/model/scope.ts";
import { parseJson } from "../../core/util/json.ts";
import { HOUR } from "../../core/util/time.ts";
import { sandboxCredentials } from "../credentials.ts";
import type { Auth } from "./auth.ts";
import { Tokens } from "./tokens.ts";
import type { Webhooks } from "./webhooks.ts";
import type { World } from "./world.ts";

const LONGEST_NAME = 34;

const manifestSchema = z.strictObject({
  name: z.string().check(z.minLength(1), z.maxLength(LONGEST_NAME)),
  url: z.url(),
  description: z.optional(z.string()),
  redirect_url: z.url(),
  public: z.optional(z.boolean()),
  hook_attributes: z.optional(z.strictObject({ url: z.url(), active: z.optional(z.boolean()) })),
  default_events: z._default(z.array(z.string()), []),
  default_permissions: z.record(z.string(), z.enum(["read", "write"])),
});

export type Manifest = z.infer<typeof manifestSchema>;

/** Registering an App from a manifest. The new App takes the place of the host's earlier one. */
export class Manifests {
  private readonly codes: Tokens;
  private readonly unclaimed = new Map<string, object>();
  private created = 0;

  constructor(
    private readonly world: World,
    private readonly auth: Auth,
    private readonly webhooks: Webhooks,
  ) {
    this.codes = new Tokens(world.timeline, HOUR);
  }

  /** The manifest, or GitHub's objection to it. */
  check(text: string): Manifest | string {
    const manifest = parseJson(text, manifestSchema);
    if (!manifest) return "The configuration does not appear to be a valid GitHub App manifest.";
    const { hook_attributes: hook, default_events: events, default_permissions: permissions } = manifest;
    if (events.length > 0 && !hook) return "Hook url cannot be blank.";
    if (events.includes("workflow_job") && !permissions.actions)
      return "Default events are not supported by permissions: workflow_job.";
    if (hook && isLoopback(hook.url) && !isLoopback(this.world.site.web))
      return "Hook url is not reachable over the public Internet.";
    return manifest;
  }

  /** Gives the code for which the App's secrets can be had once, within the hour. */
  create({ name, hook_attributes: hook, default_events, default_permissions }: Manifest): string {
    const { app, site } = this.world;
    const { github, secrets } = sandboxCredentials(++this.created);
    this.world.directory.renumberApp(Number(site.appId) + 1);
    app.slug = name.toLowerCase().replace(/[^a-z0-9]+/g, "-");
    app.grant = { permissions: default_permissions, events: default_events };
    app.hook = hook && hook.active !== false ? { url: hook.url, contentType: "json" } : undefined;
    app.uninstallEverywhere();
    this.auth.rotateKey(github.app.publicKey);
    this.webhooks.rotateSecret(github.webhookSecret);
    const { token: code } = this.codes.issue(() => randomBytes(20).toString("hex"));
    this.unclaimed.set(code, {
      pem: parseJson(secrets.app ?? "", z.object({ privateKey: z.string() }))?.privateKey,
      webhook_secret: app.hook ? github.webhookSecret : null,
      client_id: `Iv1.${site.appId}`,
      client_secret: "sandbox-client-secret",
    });
    return code;
  }

  convert(code: string): object | undefined {
    const secrets = this.codes.accepts(code) ? this.unclaimed.get(code) : undefined;
    this.unclaimed.delete(code);
    return secrets;
  }
}
