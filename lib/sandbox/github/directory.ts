import { ownerOf, type Scope, scopeOf } from "../../core/model/scope.ts";
import type { Repository } from "./run.ts";
import type { RunnerGroupOptions, Site } from "./types.ts";

export interface RunnerGroup extends RunnerGroupOptions {
  /** Unique only within its scope. */
  readonly id: number;
  readonly scope: RunnerScope;
}

export const DEFAULT_GROUP = { id: 1, name: "Default" } as const;

/** A place where runners register. A repository's one group is shown to nobody. */
export class RunnerScope {
  readonly defaultGroup: RunnerGroup;
  readonly groups: RunnerGroup[];

  constructor(readonly address: Scope) {
    const allowsPublicRepositories = address.kind === "repository";
    this.defaultGroup = { ...DEFAULT_GROUP, allowsPublicRepositories, scope: this };
    this.groups = [this.defaultGroup];
  }

  groupNamed(name: string): RunnerGroup | undefined {
    return this.groups.find((group) => group.name.toLowerCase() === name.toLowerCase());
  }

  requireGroup(name: string): RunnerGroup {
    const group = this.groupNamed(name);
    if (!group) throw new Error(`There is no runner group named ${name}`);
    return group;
  }

  covers({ site, name }: Repository): boolean {
    const its = {
      organisation: site.organisation,
      repository: `${site.organisation}/${name}`,
      enterprise: site.enterprise,
    }[this.address.kind];
    return its?.toLowerCase() === this.address.name.toLowerCase();
  }
}

/** A host's organisations, which all have the App installed, and its scopes. */
export class Directory {
  private readonly owners = new Map<string, Site>();
  private readonly scopes = new Map<string, RunnerScope>();

  constructor(private readonly first: Site) {
    this.owners.set(ownerOf(first.organisation), first);
  }

  get groups(): RunnerGroup[] {
    return [...this.scopes.values()].flatMap(({ groups }) => groups);
  }

  owner(login: string): Site | undefined {
    return this.owners.get(ownerOf(login));
  }

  installation(id: number): Site | undefined {
    return [...this.owners.values()].find(({ installationId }) => installationId === id);
  }

  renumberApp(appId: number): void {
    for (const site of this.owners.values()) site.appId = appId;
  }

  addOwner(organisation: string): Site {
    const installationId = this.first.installationId + this.owners.size;
    const site = this.owner(organisation) ?? {
      ...this.first,
      organisation,
      installationId,
      enterprise: undefined,
    };
    this.owners.set(ownerOf(organisation), site);
    return site;
  }

  scope(url: string): RunnerScope | undefined {
    return this.scopes.get(url.toLowerCase());
  }

  requireScope(url: string): RunnerScope {
    const scope = this.scope(url);
    if (!scope) throw new Error(`The simulated GitHub has no scope ${url}`);
    return scope;
  }

  addScope(url: string): RunnerScope {
    const scope = this.scope(url) ?? new RunnerScope(scopeOf(url));
    this.scopes.set(url.toLowerCase(), scope);
    return scope;
  }
}
