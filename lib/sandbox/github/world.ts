import type { Millis } from "../../core/time.ts";
import type { Random } from "../../runtime.ts";
import type { Timeline } from "../timeline.ts";
import { Conditions } from "./conditions.ts";
import {
  DEFAULT_QUIRKS,
  type GitHubCounters,
  type GitHubOptions,
  type Permission,
  type Quirks,
} from "./types.ts";

export const INSTALLATION_ID = 4242;
export const ORGANISATION_ID = 9001;
const TENANT = "SandboxTenant";

export interface Site {
  web: string;
  api: string;
  /** The base of the Actions service, which speaks the scale set protocol. */
  service: string;
  organisation: string;
  appId: number | string;
}

/** What every part of the simulated GitHub shares. */
export class World {
  readonly timeline: Timeline;
  readonly random: Random;
  readonly site: Site;
  readonly quirks: Quirks;
  readonly connect: Millis;
  readonly pickup: Millis;
  /** Ids count up from the starting time, so that a restarted sandbox repeats none that a ledger has kept. */
  readonly firstId: number;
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
    this.quirks = { ...DEFAULT_QUIRKS, ...options.quirks };
    this.connect = options.connect;
    this.pickup = options.pickup;
  }

  between(least: Millis, most: Millis): Millis {
    return least + Math.floor(this.random() * (most - least));
  }
}

function siteOf({ url, app }: GitHubOptions): Site {
  const parsed = new URL(url);
  const organisation = /^\/([\w-]+)\/?$/.exec(parsed.pathname)?.[1];
  if (!organisation) {
    throw new Error(
      `The simulated GitHub needs an organisation's URL, like https://github.com/acme, not ${url}`,
    );
  }
  return { web: parsed.origin, ...basesOf(parsed), organisation, appId: app.id };
}

function basesOf({ host, origin }: URL): Pick<Site, "api" | "service"> {
  return host === "github.com" || host.endsWith(".ghe.com")
    ? { api: `https://api.${host}`, service: `https://pipelines.sandbox.invalid/${TENANT}` }
    : { api: `${origin}/api/v3`, service: `${origin}/_services/pipelines/${TENANT}` };
}
