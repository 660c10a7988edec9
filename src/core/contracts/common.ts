import type { Reason } from '../errors.js';
import type { EventBody } from '../events.js';
import type { Json } from '../json.js';
import type { Step } from '../plans/plan.js';
import type { TaskResult, Verification } from '../task.js';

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

/** A small value itself, or the reference of the artifact that holds a large one. */
export type Value = { inline: Json } | { ref: string; bytes: number };

/** The results that an activity may need. One that is missing from `values` is in an archive, or was never made. */
export interface Scope {
  /** Keyed by `resultKey`. */
  values: Record<string, Value>;
  archives?: string[];
  /** For a `forEach` step within a group: the number of its first item in this round. */
  firstItem?: number;
}

export function resultKey(stepId: string, item?: number): string {
  return item === undefined ? `steps.${stepId}` : `steps.${stepId}[${item}]`;
}

/** A text that only the holder of one private key can read. Both fields are base64. */
export interface Sealed {
  senderKey: string;
  data: string;
}
