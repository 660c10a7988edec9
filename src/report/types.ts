// A task's log, put in order for people. The terminal and the page in the browser both show this.
import type { PlanStep } from '../core/events.js';
import type { Json } from '../core/json.js';
import type { StepStatus } from '../core/plans/plan.js';
import type { TaskResult, TaskState, TaskStatus } from '../core/task.js';

/** One line of the timeline. Times are milliseconds since the epoch. */
export interface Entry {
  /** The position of its first event. */
  position: number;
  taskId: string;
  stepId?: string;
  /** In a `forEach` step, the index of its item. */
  item?: number;
  kind: 'decision' | 'call' | 'wait' | 'order' | 'plan' | 'note';
  tone?: 'warning' | 'failure';
  /** Why a step or an item failed. */
  error?: string;
  /** For a call, its refusal or its rollback: the call's arguments, on one short line. */
  input?: string;
  /** Left out of the compact timeline. */
  minor?: boolean;
  text: string;
  at: number;
  /** When it ended. Absent if it has no duration, or is still `open`. */
  until?: number;
  open?: boolean;
  /** For a retry: when the attempt before it ended. */
  since?: number;
  /** It failed in a way that is tried again, unless its retries are spent. */
  retried?: boolean;
  /** For a rollback: the write was not undone. */
  inForce?: boolean;
  /** For a wait: the task ended before its call was approved. */
  unsent?: boolean;
  /** For a wait: it ends by itself. */
  timer?: boolean;
  /** For an order: the ID of the sub-agent's task. */
  subAgent?: string;
  /** For a call or its rollback: the call's request ID. For a wait: the ID of the request to a person. */
  requestId?: string;
  /** Where its large values are stored, if they have not been fetched. */
  refs?: string[];
  facts: [name: string, text: string][];
}

export interface TracedStep extends PlanStep, Pick<TaskStatus['steps'][number], 'items' | 'waitsFor'> {
  status: StepStatus;
  error?: string;
  progress?: Json;
}

export interface PlanVersion {
  origin: string;
  cause?: string;
  reason?: string;
  /** Each with its latest status under this version. */
  steps: TracedStep[];
}

export interface TracedTask {
  id: string;
  agent: string;
  goal: string;
  /** The steps that led here, each closed by a slash. */
  path: string;
  state: TaskState;
  template?: string;
  inputs?: Json;
  plans: PlanVersion[];
}

export interface RoleUsage {
  role: string;
  decisions: number;
  modelCalls: number;
  inputTokens: number;
  outputTokens: number;
  cost?: number;
  latencyMs: number;
}

/** Where a task is stuck, or has failed. */
export interface Diagnosis {
  kind:
    | 'no_worker'
    | 'held'
    | 'person'
    | 'paused'
    | 'retrying'
    | 'running'
    | 'timer'
    | 'failed'
    | 'aborted'
    | 'terminated'
    | 'unmet'
    | 'in_force'
    | 'not_sent'
    | 'unknown';
  message: string;
  /** The step's ID, prefixed with the path of the sub-agents that led to it. */
  step?: string;
  commands?: string[];
  /** The position of the entry that tells more. */
  entry?: number;
  /** It stands for this many others of its kind. */
  more?: number;
  /** What a person is asked to decide on. */
  args?: Json;
  /** The arguments of the call that it is about, on one short line. */
  input?: string;
}

export interface Trace {
  /** The task first, then its sub-agents. */
  tasks: [TracedTask, ...TracedTask[]];
  entries: Entry[];
  usage: RoleUsage[];
  startedAt: number;
  /** For an open task, when it was looked at. */
  endedAt: number;
}

/** How a workflow was stopped from outside. It then had no chance to log its ending. */
export interface Stop {
  as: 'terminated' | 'timed out';
  at: number;
}

/** What the ledger has of a task's writes. Only a dry run has `notRehearsed`. */
export type Writes = Pick<TaskResult, 'effects' | 'effectsOmitted' | 'notRehearsed'>;

/** How a task stands. With the task's log, it makes a report. */
export interface Snapshot {
  id: string;
  agent: string;
  goal: string;
  status: TaskStatus;
  /** When Temporal accepted it, which the log can't tell until a worker has begun it. */
  startedAt?: number;
  result?: TaskResult;
  /** Those of an open task. An ended one has them in its result. */
  writes?: Writes;
  stop?: Stop;
}

export interface Report extends Trace, Pick<Snapshot, 'result' | 'stop' | 'writes'> {
  attention: Diagnosis[];
}
