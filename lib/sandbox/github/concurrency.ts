import type { Job } from "./run.ts";

interface Line {
  readonly most: number;
  /** In the order of their arrival. The first `most` may run. */
  readonly jobs: Job[];
}

/** Holds jobs back, as `max-parallel` and concurrency groups do. */
export class Concurrency {
  private readonly lines = new Map<string, Line>();
  private readonly matrices = new Map<Job["script"], number>();

  constructor(private readonly letGo: (job: Job) => void) {}

  enter(job: Job): void {
    const line = this.lineOf(job);
    if (!line || line.jobs.push(job) <= line.most) this.letGo(job);
    else job.held = true;
  }

  leave(job: Job): void {
    const line = this.lineOf(job);
    const place = line?.jobs.indexOf(job) ?? -1;
    if (!line || place < 0) return;
    line.jobs.splice(place, 1);
    job.held = false;
    const next = line.jobs[line.most - 1];
    if (!next?.held) return;
    next.held = false;
    this.letGo(next);
  }

  private lineOf({ run, script }: Job): Line | undefined {
    const { concurrencyGroup, maxParallel } = script;
    if (concurrencyGroup !== undefined)
      return this.line(`${run.repository.id} group ${concurrencyGroup.toLowerCase()}`, 1);
    if (maxParallel === undefined) return undefined;
    if (!this.matrices.has(script)) this.matrices.set(script, this.matrices.size);
    return this.line(`${run.id} matrix ${this.matrices.get(script)}`, maxParallel);
  }

  private line(key: string, most: number): Line {
    const line = this.lines.get(key) ?? { most, jobs: [] };
    this.lines.set(key, line);
    return line;
  }
}
