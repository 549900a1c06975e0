import type { GitHubClient } from "../../clients/github/client.ts";
import type { Reply } from "../../clients/github/http.ts";
import type { Pool } from "../../core/model/pool.ts";
import type { Inspector } from "../inspector.ts";

/** A scope that has been signed in to. */
export interface Session {
  inspector: Inspector;
  github: GitHubClient;
  pools: Pool[];
  /** Undefined for a token. */
  app: string | undefined;
  /** GitHub's answer to listing the scope's runners. */
  listing: Reply;
}
