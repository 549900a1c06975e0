import type { DisruptionBudget } from "../../clients/kubernetes/disruption-budget.ts";

export const BUDGETS_PATH = /^\/apis\/policy\/v1\/namespaces\/(?<namespace>[^/]+)\/poddisruptionbudgets$/;

/** The PodDisruptionBudgets that an administrator has applied, to be listed. No controller fills in their status. */
export class Budgets {
  private all: DisruptionBudget[] = [];

  apply(budget: DisruptionBudget): void {
    this.remove(budget.metadata);
    this.all.push(budget);
  }

  remove({ name, namespace }: DisruptionBudget["metadata"]): void {
    this.all = this.all.filter(({ metadata }) => metadata.name !== name || metadata.namespace !== namespace);
  }

  list(namespace: string): DisruptionBudget[] {
    return this.all.filter(({ metadata }) => metadata.namespace === namespace);
  }
}
