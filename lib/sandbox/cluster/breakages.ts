import type { Breakage } from "./ground-truth.ts";
import type { Pod } from "./objects.ts";

/** The time for which one breakage lasts. */
export class Spell {
  lasts = true;
  private readonly waiting = new Set<() => void>();

  constructor(
    readonly selects: (pod: Pod) => boolean,
    readonly how: Breakage,
  ) {}

  /** Returns a function that cancels the step. */
  whenOver(step: () => void): () => void {
    this.waiting.add(step);
    return () => this.waiting.delete(step);
  }

  end(): void {
    this.lasts = false;
    for (const step of this.waiting) step();
    this.waiting.clear();
  }
}

/** Fixed when the pod is created. */
export type PodBreakages = ReadonlyMap<Breakage, Spell>;

export class Breakages {
  private readonly spells = new Set<Spell>();

  begin(selects: (pod: Pod) => boolean, how: Breakage): () => void {
    const spell = new Spell(selects, how);
    this.spells.add(spell);
    return () => {
      this.spells.delete(spell);
      spell.end();
    };
  }

  affecting(pod: Pod): PodBreakages {
    return new Map([...this.spells].filter((spell) => spell.selects(pod)).map((spell) => [spell.how, spell]));
  }
}
