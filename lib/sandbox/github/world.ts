import { scopeOf } from "../../core/model/scope.ts";
import type { Millis } from "../../core/util/time.ts";
import type { Random } from "../../runtime/runtime.ts";
import type { Timeline } from "../timeline.ts";
import { App } from "./app.ts";
import { Conditions } from "./conditions.ts";
import { Directory } from "./directory.ts";
import type { Site } from "./types.ts";
import {
  DEFAULT_QUIRKS,
  type GitHubCounters,
  type GitHubOptions,
  type Permission,
  type Quirks,
} from "./types.ts";

const FIRST_INSTALLATION_ID = 4242;
export const ORGANISATION_ID = 9001;
const TENANT = "SandboxTenant";

/** What every part of the simulated GitHub shares. */
export class World {
  readonly timeline: Timeline;
  readonly random: Random;
  /** That of the first organisation. */
  readonly site: Site;
  readonly directory: Directory;
  readonly quirks: Quirks;
  readonly connect: Millis;
  readonly pickup: Millis;
  readonly oldestFirst: boolean;
  /** Ids count up from the starting time, so that a restarted sandbox repeats none that a ledger has kept. */
  readonly firstId: number;
  readonly app = new App();
  /** The version that runners show once they connect, and when support for each ends. Older servers have neither. */
  readonly versions: { current?: string; deprecations?: Record<string, Millis> } = {};
  readonly conditions = new Conditions();
  /** What the App has not been granted. */
  readonly withheld = new Set<Permission>();
  readonly counters: GitHubCounters = {
    requests: 0,
    writes: 0,
    registrations: 0,
    foreignWrites: 0,
    rateLimitRefusals: 0,
    requestsWhileToldToWait: 0,
  };

  constructor(options: GitHubOptions) {
    this.timeline = options.timeline;
    this.random = options.random;
    this.firstId = options.timeline.now() + 1;
    this.site = siteOf(options);
    this.directory = new Directory(this.site);
    this.quirks = { ...DEFAULT_QUIRKS, ...options.quirks };
    this.connect = options.connect;
    this.pickup = options.pickup;
    this.oldestFirst = options.oldestFirst ?? false;
  }

  between(least: Millis, most: Millis): Millis {
    return least + Math.floor(this.random() * (most - least));
  }
}

function siteOf({ url, app }: GitHubOptions): Site {
  const parsed = new URL(url);
  const [organisation] = scopeOf(url).name.split("/");
  if (!organisation) {
    throw new Error(
      `The simulated GitHub needs the URL of an organisation, repository or enterprise, like https://github.com/acme, not ${url}`,
    );
  }
  return {
    web: parsed.origin,
    ...basesOf(parsed),
    organisation,
    appId: app.id,
    installationId: FIRST_INSTALLATION_ID,
  };
}

function basesOf({ host, origin }: URL): Pick<Site, "api" | "service"> {
  return host === "github.com" || host.endsWith(".ghe.com")
    ? { api: `https://api.${host}`, service: `https://pipelines.${host}.sandbox.invalid/${TENANT}` }
    : { api: `${origin}/api/v3`, service: `${origin}/_services/pipelines/${TENANT}` };
}
