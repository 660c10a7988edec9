// A task's log, put in order for people. The terminal and the page in the browser both show this.
import type { PlanStep } from '../core/contracts/log.js';
import type { StepStatus } from '../core/plan.js';
import type { TaskState } from '../core/task.js';

/** One line of the timeline. Times are milliseconds since the epoch. */
export interface Entry {
  /** The position of its first event. */
  position: number;
  taskId: string;
  stepId?: string;
  kind: 'decision' | 'call' | 'wait' | 'order' | 'plan' | 'note';
  tone?: 'warning' | 'failure';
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
  /** For a wait: it ends by itself. */
  timer?: boolean;
  /** For an order: the ID of the sub-agent's task. */
  subAgent?: string;
  facts: [name: string, text: string][];
}

export interface PlanVersion {
  origin: string;
  cause?: string;
  reason?: string;
  /** Each with its latest status under this version. */
  steps: (PlanStep & { status: StepStatus; error?: string })[];
}

export interface TracedTask {
  id: string;
  agent: string;
  goal: string;
  /** The steps that led here, each closed by a slash. */
  path: string;
  state: TaskState;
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
  kind: 'no_worker' | 'person' | 'paused' | 'retrying' | 'running' | 'timer' | 'failed' | 'aborted' | 'unmet';
  message: string;
  /** The step's ID, prefixed with the path of the sub-agents that led to it. */
  step?: string;
  commands?: string[];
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

export interface Report extends Trace {
  attention: Diagnosis[];
  ending?: string;
  output?: string;
}
