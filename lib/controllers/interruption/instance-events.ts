import * as z from "zod/mini";
import type { NoticeKind, Notices } from "../../core/model/node.ts";
import { MINUTE } from "../../core/util/time.ts";

export const SPOT_WARNING = "EC2 Spot Instance Interruption Warning";
export const REBALANCE_HINT = "EC2 Instance Rebalance Recommendation";
export const STATE_CHANGE = "EC2 Instance State-change Notification";
export const RESERVATION_WARNING = "EC2 Capacity Reservation Instance Interruption Warning";
export const HEALTH_EVENT = "AWS Health Event";
export const LIFECYCLE_TERMINATION = "EC2 Instance-terminate Lifecycle Action";
export const STOPPED_STATES = ["stopping", "stopped", "shutting-down", "terminated"];

/** Maintenance is announced days ahead. That is a hint, which becomes a warning this long before it starts. */
const MAINTENANCE_LEAD = 5 * MINUTE;
const INSTANCE_ID = /^i-[0-9a-f]{1,32}$/;

const KINDS = new Map<string, NoticeKind>([
  [SPOT_WARNING, "spot-warning"],
  [REBALANCE_HINT, "hint"],
  [RESERVATION_WARNING, "reservation-warning"],
  [LIFECYCLE_TERMINATION, "scale-in"],
]);

const text = z.optional(z.string());
const eventSchema = z.object({
  "detail-type": z.string(),
  time: z.iso.datetime({ offset: true }),
  detail: z.object({
    "instance-id": text,
    EC2InstanceId: text,
    state: text,
    service: text,
    eventTypeCategory: text,
    statusCode: text,
    startTime: text,
    affectedEntities: z.optional(z.array(z.object({ entityValue: text }))),
  }),
});

type Event = z.infer<typeof eventSchema>;

export interface InstanceEvent {
  instances: string[];
  notices: Notices;
}

function noticesIn({ "detail-type": type, time, detail }: Event): Notices | undefined {
  const at = Date.parse(time);
  const kind = KINDS.get(type);
  if (kind) return { [kind]: at };
  if (type === STATE_CHANGE) return STOPPED_STATES.includes(detail.state ?? "") ? { stopped: at } : undefined;

  const { service, eventTypeCategory, statusCode, startTime = "" } = detail;
  const scheduled = type === HEALTH_EVENT && service === "EC2" && eventTypeCategory === "scheduledChange";
  if (!scheduled || statusCode === "closed") return undefined;
  const start = Date.parse(startTime);
  return Number.isNaN(start)
    ? { hint: at }
    : { hint: at, maintenance: Math.max(at, start - MAINTENANCE_LEAD) };
}

/** Undefined for an event that says nothing about an instance going away. */
export function parseInstanceEvent(event: unknown): InstanceEvent | undefined {
  const { data } = eventSchema.safeParse(event);
  const notices = data && noticesIn(data);
  if (!notices) return undefined;
  // Read from `detail`, since a spot warning's ARN is not an ordinary one.
  const { detail } = data;
  const named = [
    detail["instance-id"],
    detail.EC2InstanceId,
    ...(detail.affectedEntities ?? []).map((entity) => entity.entityValue),
  ];
  return { instances: [...new Set(named)].filter((id): id is string => INSTANCE_ID.test(id ?? "")), notices };
}
