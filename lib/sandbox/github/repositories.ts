import { DAY } from "../../core/util/time.ts";
import type { Repository, Workflow } from "./run.ts";
import type { Site } from "./types.ts";
import type { World } from "./world.ts";

export const REPOSITORY_NAME = /^([\w-]+\/)?[\w.-]{1,100}$/;

const FIRST_ID = 700_000_001;
const FIRST_WORKFLOW_ID = 1001;
const QUIET_FOR = 30 * DAY;

export class Repositories {
  private readonly byOwner = new Map<Site, Repository[]>();
  private readonly byName = new Map<string, Repository>();
  private nextWorkflowId = FIRST_WORKFLOW_ID;

  constructor(private readonly world: World) {}

  of(owner: Site): Repository[] {
    const owned = this.byOwner.get(owner) ?? [];
    this.byOwner.set(owner, owned);
    return owned;
  }

  /** Here and below, a name with no owner is the first organisation's. */
  named(name: string): Repository | undefined {
    return this.byName.get(this.fullName(name).toLowerCase());
  }

  ensure(name: string, isPublic = false): Repository {
    return this.named(name) ?? this.create(name, isPublic);
  }

  /** Notes a push, to a new repository if need be. */
  push(name: string, isPublic: boolean | undefined): Repository {
    const repository = this.ensure(name, isPublic);
    if (isPublic === repository.private) {
      throw new Error(`Repository ${name} is already ${repository.private ? "private" : "public"}`);
    }
    repository.pushedAt = this.world.timeline.now();
    return repository;
  }

  /** Created on first use. */
  workflow({ workflows }: Repository, name: string): Workflow {
    const path = `.github/workflows/${name.toLowerCase().replace(/\W+/g, "-")}.yml`;
    const workflow = workflows.get(name) ?? {
      id: this.nextWorkflowId++,
      name,
      path,
      runs: [],
      runsByBranch: new Map(),
    };
    workflows.set(name, workflow);
    return workflow;
  }

  addQuiet(count: number): void {
    const owned = this.of(this.world.site);
    const wanted = owned.length + count;
    for (let number = owned.length + 1; owned.length < wanted; number++) this.ensure(`repo-${number}`);
  }

  private fullName(name: string): string {
    return name.includes("/") ? name : `${this.world.site.organisation}/${name}`;
  }

  private create(given: string, isPublic: boolean): Repository {
    const fullName = this.fullName(given);
    const [owner, name] = fullName.split("/");
    if (!REPOSITORY_NAME.test(fullName) || !owner || !name) {
      throw new Error(
        `${JSON.stringify(given)} is no repository name: use 1 to 100 of A-Z, a-z, 0-9, _, . and -`,
      );
    }
    const repository: Repository = {
      id: FIRST_ID + this.byName.size,
      site: this.world.directory.addOwner(owner),
      name,
      private: !isPublic,
      pushedAt: this.world.timeline.now() - QUIET_FOR,
      runs: [],
      openRuns: new Set(),
      workflows: new Map(),
    };
    this.of(repository.site).push(repository);
    this.byName.set(fullName.toLowerCase(), repository);
    return repository;
  }
}
