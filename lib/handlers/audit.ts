import { auditAll } from "../audit/audit.ts";
import { Audit, type AuditRuntime } from "../audit/context.ts";
import { Connections } from "../connections.ts";
import { SECOND } from "../core/time.ts";
import { Ledger } from "../ledger/ledger.ts";
import { chain, type Handler } from "./chain.ts";

/** One more call, and then the wakes. */
const TIME_TO_FINISH = 20 * SECOND;

export function createAuditHandler(runtime: AuditRuntime): Handler<unknown, void> {
  const ledger = new Ledger(runtime.store, runtime.random);
  const connections = new Connections(runtime, ledger);
  return chain(runtime.log, (_schedule, context) =>
    auditAll(
      new Audit(runtime, ledger, connections, () => context.getRemainingTimeInMillis() > TIME_TO_FINISH),
    ),
  );
}
