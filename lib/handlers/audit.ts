import { auditAll } from "../audit/audit.ts";
import { Audit, type AuditRuntime } from "../audit/context.ts";
import { Connections } from "../connections.ts";
import { SECOND } from "../core/time.ts";
import { Ledger } from "../ledger/ledger.ts";
import type { Runtime } from "../runtime.ts";
import { chain, type Handler } from "./chain.ts";

/** One more call, and then the wakes. */
const TIME_TO_FINISH = 20 * SECOND;

/** The schedule's event starts an audit. The command line's asks for an inspection, whose code is loaded only then. */
export function createAuditHandler(
  runtime: AuditRuntime & Pick<Runtime, "metrics">,
  loadInspection = () => import("../inspect/inspect.ts"),
): Handler<object, unknown> {
  const ledger = new Ledger(runtime.store, runtime.random, runtime);
  const connections = new Connections(runtime, ledger);
  const publishHeadroom = (): void => {
    const headroom = connections.headroom();
    if (headroom !== undefined) runtime.metrics.gauge("GitHubHeadroom", headroom);
  };
  return chain(runtime.log, async (event, context) => {
    const hasTime = (): boolean => context.getRemainingTimeInMillis() > TIME_TO_FINISH;
    if (!("inspect" in event))
      return auditAll(new Audit(runtime, ledger, connections, hasTime)).finally(publishHeadroom);
    // With connections of its own, it sees a credential that was stored a moment ago.
    const inspector = { runtime, ledger, connections: new Connections(runtime, ledger), hasTime };
    return (await loadInspection()).inspect(inspector, event);
  });
}
