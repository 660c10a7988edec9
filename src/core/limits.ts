import type { Duration } from './plans/plan.js';

export interface Limits {
  /** Tool calls of one task at once. Default: 3. */
  maxParallelTools: number;
  /** Instruction steps, repairs and replans in one task. Default: 15. */
  maxIterations: number;
  /** Rounds in one ReAct loop. Default: 8. */
  maxReactSteps: number;
  /** Failures in a row of one step before process reflection. Default: 2. */
  reflectionThreshold: number;
  /** Steps between progress reviews of a model-made plan. Default: 6. */
  reflectEvery: number;
  /** Share of the context window kept free. Default: 0.35. */
  contextWindowReserve: number;
  /** Work orders of one task at once. Default: 8. */
  maxParallelAgents: number;
  /** Levels of sub-agents below the root task. Default: 3. */
  maxDepth: number;
  /** How often a result goes back with an observer's findings. Default: 2. */
  maxRevisions: number;
  /** How long a sub-agent's queue may go unserved before its order moves on. Default: 30 s. */
  orderTimeout: Duration;
  /** How long an approval waits before it counts as rejected. Default: for ever. */
  approvalTimeout?: Duration;
  /** Input and output tokens of the task and its sub-agents. */
  maxTokens?: number;
  /** In the currency of the models' prices. */
  maxCost?: number;
  /** A duration from the task's start, or an ISO 8601 time. */
  deadline?: Duration;
}

export const defaultLimits: Limits = {
  maxParallelTools: 3,
  maxIterations: 15,
  maxReactSteps: 8,
  reflectionThreshold: 2,
  reflectEvery: 6,
  contextWindowReserve: 0.35,
  maxParallelAgents: 8,
  maxDepth: 3,
  maxRevisions: 2,
  orderTimeout: '30s',
};

/** Sizes past which input is refused. Most follow from Temporal's 2 MiB limit on one payload. */
export const ceilings = {
  goalChars: 100_000,
  requestBytes: 1_500_000,
  planSteps: 10_000,
  nesting: 64,
  resultNesting: 1_000,
  forEachItems: 10_000,
  /** Groups within groups. */
  groupNesting: 4,
  /** What one step's expressions may do, which takes less than a second. */
  expressionWork: 10_000_000,
  /** How many characters a step's references may come to, beyond twice those of the values that they read. */
  computedChars: 5_000_000,
  resultBytes: 64_000_000,
  /** The results of all items of one `forEach` step. */
  joinedBytes: 256_000_000,
  /** Values up to this size travel in the history; larger ones are artifacts. */
  inlineBytes: 1_000,
  inlineOutputBytes: 1_048_576,
  /** Replans, pauses, resumes and refused signals of one task. */
  commandsPerMinute: 120,
  queuedReplans: 20,
  queuedPlanChars: 500_000,
  /** An answer, changed arguments, an event, or the result that a person gives for a write. */
  verdictChars: 100_000,
  /** An event's name or ID. */
  eventNameChars: 500,
  progressChars: 2_000,
  /** The arguments or plan that a request to a person holds itself. */
  shownBytes: 8_000,
  /** Of one request or message: how many, the bytes of each, and the bytes of all. */
  attachments: 20,
  attachmentBytes: 32_000_000,
  attachmentsBytes: 100_000_000,
  ordersPerTask: 1_000,
} as const;

/** How long after its deadline a write may still land, where its tool doesn't say. */
export const defaultSettles = 300_000;

// Workers tell by their leases whether another is alive. Temporal's heartbeats, which its Cloud bills, are the backstop.

/** How long a worker's lease may stand still before the worker counts as dead. */
export const defaultLiveness = 2_000;

/** Temporal takes an activity back after this long without a heartbeat. A worker may be blocked for as long. */
export const maxSilence = 45_000;

export function heartbeatInterval(heartbeatTimeout: number): number {
  return Math.round(Math.max(heartbeatTimeout / 7, heartbeatTimeout - 12_000));
}
