import * as z from "zod/mini";
import type { NoticeKind } from "../core/notices.ts";
import type { Millis } from "../core/time.ts";

export const SPOT_WARNING = "EC2 Spot Instance Interruption Warning";
export const REBALANCE_HINT = "EC2 Instance Rebalance Recommendation";
export const STATE_CHANGE = "EC2 Instance State-change Notification";
export const STOPPED_STATES = ["stopping", "stopped", "shutting-down", "terminated"];

export interface InstanceEvent {
  instance: string;
  kind: NoticeKind;
  at: Millis;
}

// The instance is read from `detail`, since a spot warning's ARN is not an ordinary one.
const eventSchema = z.object({
  "detail-type": z.string(),
  time: z.iso.datetime({ offset: true }),
  detail: z.object({
    "instance-id": z.string().check(z.regex(/^i-[0-9a-f]{1,32}$/)),
    state: z.optional(z.string()),
  }),
});

function kindOf(type: string, state = ""): NoticeKind | undefined {
  if (type === SPOT_WARNING) return "spot-warning";
  if (type === REBALANCE_HINT) return "rebalance-hint";
  return type === STATE_CHANGE && STOPPED_STATES.includes(state) ? "stopped" : undefined;
}

/** Undefined for an event that says nothing about an instance going away. */
export function parseInstanceEvent(event: unknown): InstanceEvent | undefined {
  const { data } = eventSchema.safeParse(event);
  const kind = data && kindOf(data["detail-type"], data.detail.state);
  return kind && { instance: data.detail["instance-id"], kind, at: Date.parse(data.time) };
}
