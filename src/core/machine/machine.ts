// What a workflow's state machine takes and gives. A driver, on Temporal or in the simulator, does all the rest.
import type { Reason } from '../errors.js';
import type { TaskResult } from '../task.js';

/** One run of a workflow. */
export interface Run {
  workflowId: string;
  runId: string;
  firstRunId: string;
  taskQueue: string;
  cronSchedule?: string;
  /** An operator made this run by resetting another. */
  isReset?: boolean;
}

/** Temporal suggests continue-as-new for a `long` history, and is about to end a workflow with a `full` one. */
export type HistorySize = 'short' | 'long' | 'full';

/** Something that has happened to the workflow. */
export type Event =
  | { type: 'signal'; name: string; args: unknown[] }
  | { type: 'update'; id: string; name: string; args: unknown[] }
  | { type: 'cancel' }
  /** An operator has reset the workflow to this point. */
  | { type: 'reset' }
  | { type: 'timer'; due: number }
  /** Of an activity, a signal (whether it was delivered) or the start of a child. An activity says when it ended. */
  | { type: 'result'; id: string; result: unknown; at?: number; receipt?: Receipt }
  /** `retryAfter` is absent where another attempt would fail too. */
  | { type: 'failure'; id: string; reason: Reason; retryAfter?: number }
  | { type: 'child_ended'; workflowId: string; failed: boolean };

/**
 * A `sync` comes once every event so far has been taken. With `more`, further inputs and then a `sync` follow at once,
 * so the machine acts only when it has seen them all.
 */
export type Input = (Event | { type: 'start'; run: Run } | { type: 'sync'; history: HistorySize }) & {
  at: number;
  more?: boolean;
};

export interface ActivityCommand {
  type: 'activity';
  id: string;
  name: string;
  input: object;
  summary?: string;
  /** It runs in the workflow's own worker, within the workflow task, and is tried once. */
  local?: boolean;
  /** It begins work that a command which has arrived, but has not been taken yet, may rule out. */
  deferrable?: boolean;
  eager?: boolean;
  heartbeatTimeout?: number;
  maximumAttempts?: number;
  /** Another queue than the workflow's, and how long to wait for a worker of it. */
  elsewhere?: { taskQueue: string; patience: number };
}

/** The child is abandoned: it outlives the run that started it. */
export interface ChildCommand {
  type: 'child';
  id: string;
  workflowType: string;
  workflowId: string;
  args: unknown[];
  summary: string;
  taskQueue?: string;
  memo?: Record<string, unknown>;
  priority?: number;
}

export type Command =
  | ActivityCommand
  | ChildCommand
  | { type: 'signal'; id: string; workflowId: string; name: string; args: unknown[] }
  | { type: 'timer'; due: number }
  | { type: 'publish'; memo: Record<string, unknown>; attributes?: Record<string, string> }
  /** Ends an update. */
  | { type: 'reply'; id: string; refusal?: Reason }
  /** Asks for a `sync` input. Only that input may give `cancel` and `continue`. */
  | { type: 'sync' }
  | { type: 'cancel'; id: string }
  | { type: 'continue'; args: unknown[] }
  | { type: 'end'; result?: TaskResult };

export interface Machine<State> {
  /** Changes the state, and says what is to be done. It reads nothing but its arguments. */
  step(state: State, input: Input): Command[];
  /** Whether the event, once it is taken, may keep new work from starting. */
  mayStopWork?(event: Event): boolean;
}

/** Starts a timer unless one is due by then. None is cancelled, so one that is no longer needed just finds nothing to do. */
export function timerFor(timers: number[], due: number): Command[] {
  if (due === Number.POSITIVE_INFINITY || timers.some((other) => other <= due)) return [];
  timers.push(due);
  return [{ type: 'timer', due }];
}

/** What a machine's activities return, so that their results bring the time with them. */
export interface Dated<Result = unknown> {
  at: number;
  result: Result;
  receipt?: Receipt;
}

/** What an activity has put into the store. */
export interface Receipt {
  /** Names its last entry of the log. Marks sort by time. */
  mark?: string;
  /** A write that may have happened, and the version of its entry in the ledger. */
  write?: { requestId: string; path: string; stepId: string; tool: string; version: number };
}

/** What the store must have, as `stored` in an activity's input. `root` is a sub-agent's root task. */
export interface Stored {
  root?: string;
  marks: string[];
  isEnding?: boolean;
}

/** The ID of a machine's activity has this between what it is for and what it is. No other activity's ID has. */
export const flightMark = '#';
