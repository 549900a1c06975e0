import { DAY, type Millis } from "../../core/time.ts";
import type { Run } from "./run.ts";
import type { World } from "./world.ts";

export interface Workflow {
  readonly id: number;
  readonly name: string;
  readonly path: string;
  /** Oldest first. */
  readonly runs: Run[];
}

export interface Repository {
  readonly id: number;
  readonly name: string;
  readonly private: boolean;
  pushedAt: Millis;
  /** Oldest first. */
  readonly runs: Run[];
  readonly openRuns: Set<Run>;
  readonly workflows: Map<string, Workflow>;
}

const FIRST_ID = 700_000_001;
const FIRST_WORKFLOW_ID = 1001;
const QUIET_FOR = 30 * DAY;

export class Repositories {
  readonly all: Repository[] = [];
  private readonly byName = new Map<string, Repository>();
  private nextWorkflowId = FIRST_WORKFLOW_ID;

  constructor(private readonly world: World) {}

  named(name: string): Repository | undefined {
    return this.byName.get(name.toLowerCase());
  }

  /** Notes a push, to a new repository if need be. */
  push(name: string, isPublic: boolean | undefined): Repository {
    const repository = this.named(name) ?? this.create(name, isPublic ?? false);
    if (isPublic === repository.private) {
      throw new Error(`Repository ${name} is already ${repository.private ? "private" : "public"}`);
    }
    repository.pushedAt = this.world.timeline.now();
    return repository;
  }

  /** Created on first use. */
  workflow({ workflows }: Repository, name: string): Workflow {
    const path = `.github/workflows/${name.toLowerCase().replace(/\W+/g, "-")}.yml`;
    const workflow = workflows.get(name) ?? { id: this.nextWorkflowId++, name, path, runs: [] };
    workflows.set(name, workflow);
    return workflow;
  }

  addQuiet(count: number): void {
    const wanted = this.all.length + count;
    for (let number = this.all.length + 1; this.all.length < wanted; number++) {
      if (!this.named(`repo-${number}`)) this.create(`repo-${number}`, false);
    }
  }

  private create(name: string, isPublic: boolean): Repository {
    if (!/^[\w.-]{1,100}$/.test(name)) {
      throw new Error(
        `${JSON.stringify(name)} is no repository name: use 1 to 100 of A-Z, a-z, 0-9, _, . and -`,
      );
    }
    const repository: Repository = {
      id: FIRST_ID + this.all.length,
      name,
      private: !isPublic,
      pushedAt: this.world.timeline.now() - QUIET_FOR,
      runs: [],
      openRuns: new Set(),
      workflows: new Map(),
    };
    this.all.push(repository);
    this.byName.set(name.toLowerCase(), repository);
    return repository;
  }
}
