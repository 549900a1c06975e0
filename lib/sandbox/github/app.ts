import { ownerOf } from "../../core/model/scope.ts";

export interface Grant {
  permissions: Record<string, string>;
  events: string[];
}

/** The host's one App, as its settings pages show it. A manifest replaces it with a new one. */
export class App {
  slug = "rollcall";
  grant: Grant = {
    permissions: {
      organization_self_hosted_runners: "write",
      administration: "write",
      actions: "write",
      checks: "read",
      metadata: "read",
    },
    events: ["workflow_job"],
  };
  /** Undefined when its webhook is turned off. Deliveries go to `deliver`, whatever the URL. */
  hook: { url: string; contentType: string } | undefined = {
    url: "https://rollcall.sandbox.invalid/",
    contentType: "json",
  };
  /** What its installations report. The simulator shows them every repository either way. */
  repositorySelection: "all" | "selected" = "all";
  private owners: Set<string> | "all" = "all";

  isInstalledIn(owner: string): boolean {
    return this.owners === "all" || this.owners.has(ownerOf(owner));
  }

  install(owner: string): void {
    if (this.owners !== "all") this.owners.add(ownerOf(owner));
  }

  uninstallEverywhere(): void {
    this.owners = new Set();
  }
}
