import type { Reason } from '../errors.js';
import type { EventBody } from '../events.js';
import type { Step } from '../plan.js';
import type { TaskResult, Verification } from '../task.js';
import type { Scope, Value } from './values.js';

export interface ForTask {
  /** The key of the task's record in the store. */
  task: string;
  /** The workflow's pending log entries, which the activity logs before its own work. */
  entries?: LogEntry[];
  /** A command may rule this work out, so the activity only takes up a call that the ledger has. Otherwise it defers. */
  onlyIfRecorded?: boolean;
}

/** One step, or one item of a `forEach` step, with the results that the step needs. */
export interface ForStep<S extends Step = Step> extends ForTask {
  step: S;
  item?: number;
  scope: Scope;
}

/** Tells one model decision from the task's others, so that a retry or reset finds its record. */
export interface Positioned {
  position: string;
}

export type LogEntry = EventBody & {
  /** An entry is logged once, however often its activity runs. */
  key: string;
  /** Milliseconds since the epoch. Default: now. */
  at?: number;
  serial?: number;
};

export interface Ending {
  status: TaskResult['status'];
  reason?: Reason;
  output?: Value;
  verification?: Verification;
  /** A rehearsal could not work out the output. */
  isUnrehearsed?: true;
}
