import { HOUR, MINUTE, type Millis, SECOND } from "../../../core/util/time.ts";

/** What is only reported or guessed about the scale set protocol. */
export interface ScaleSetQuirks {
  /** With `acquire`, a job is first announced as available, and assigned only once it has been asked for. */
  assignment: "direct" | "acquire";
  hasAcquirableJobs: boolean;
  /**
   * Whether another process may refresh a session. A process is known by its admin token. Since one that
   * lives long changes that, a refresh is always allowed once the queue token has run out.
   */
  resumesSession: boolean;
  /** Without it, each session starts with an empty queue. */
  unackedReturn: boolean;
  messageIdsRestart: boolean;
  /** Whether a poll skips unacknowledged messages up to its `lastMessageId`. */
  honoursLastMessageId: boolean;
  statisticsAsOf: "delivery" | "creation";
  /** Direct assignment goes on with no session, up to the capacity last sent, if any was. */
  assignsWithoutSession: boolean;
  adminTokenLife: Millis;
  queueTokenLife: Millis;
  pollLength: Millis;
  /** Every fifth poll is answered at once with 200 and no body. */
  emptyPolls: boolean;
  /** `JobStarted` is kept back until a poll has ended, so it may follow `JobCompleted`. */
  lateJobStarted: boolean;
  /** The first job to start, and every fifth from then on, is also reported complete halfway through. */
  earlyJobCompleted: boolean;
  busyAgentStatus: 400 | 409;
  absentAgentStatus: 204 | 404;
  /** How long a session outlives its last call. */
  abandonedSessionLife: Millis;
  longestRequeueDelay: Millis;
  requeueKeepsJobId: boolean;
  /** What becomes of an assignment that no runner takes after the third requeue. */
  afterLastRequeue: "stays" | "fails";
  byteOrderMark: boolean;
  /** As on older GitHub Enterprise Server. */
  keepsFirstLabelOnly: boolean;
  patchIgnoresLabels: boolean;
  /** Each registration token is refused with 401 the first time that it is shown. */
  slowRegistrationToken: boolean;
  /** How long registrations are refused, at least, once their limit has been hit. */
  registrationBan: Millis;
  /** What the answer to a session's refresh holds. */
  refreshStatistics: "current" | "zeros";
}

type Choices = {
  readonly [Name in keyof ScaleSetQuirks]: readonly [ScaleSetQuirks[Name], ...ScaleSetQuirks[Name][]];
};

/** The values that each switch is tried with. The first is its default. */
export const SCALE_SET_QUIRKS: Choices = {
  assignment: ["direct", "acquire"],
  hasAcquirableJobs: [true, false],
  resumesSession: [true, false],
  unackedReturn: [true, false],
  messageIdsRestart: [false, true],
  honoursLastMessageId: [true, false],
  statisticsAsOf: ["delivery", "creation"],
  assignsWithoutSession: [false, true],
  adminTokenLife: [HOUR, 5 * MINUTE],
  queueTokenLife: [HOUR, 5 * MINUTE],
  pollLength: [50 * SECOND, 88 * SECOND],
  emptyPolls: [false, true],
  lateJobStarted: [false, true],
  earlyJobCompleted: [false, true],
  busyAgentStatus: [400, 409],
  absentAgentStatus: [204, 404],
  abandonedSessionLife: [90 * SECOND, 61 * SECOND],
  longestRequeueDelay: [0, 30 * SECOND],
  requeueKeepsJobId: [true, false],
  afterLastRequeue: ["stays", "fails"],
  byteOrderMark: [false, true],
  keepsFirstLabelOnly: [false, true],
  patchIgnoresLabels: [false, true],
  slowRegistrationToken: [false, true],
  registrationBan: [0, 40 * MINUTE],
  refreshStatistics: ["current", "zeros"],
};

/** Sets every switch to the value that `pick` takes from its choices. */
export function drawScaleSetQuirks(pick: (values: readonly unknown[]) => unknown): ScaleSetQuirks {
  const entries = Object.entries(SCALE_SET_QUIRKS).map(([name, values]) => [name, pick(values)]);
  return Object.fromEntries(entries);
}

export const DEFAULT_SCALE_SET_QUIRKS: ScaleSetQuirks = drawScaleSetQuirks(([first]) => first);
