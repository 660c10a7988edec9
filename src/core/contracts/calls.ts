import type { Reason } from '../errors.js';
import type { Json } from '../json.js';
import type { Step, ToolStep } from '../plans/plan.js';
import type { Taint } from '../plans/taint.js';
import type { Approval, Origin, Resolution } from '../task.js';
import type { ForStep, Value } from './common.js';
import type { Obstacle } from './controls.js';
import type { EventClaim } from './waits.js';

export interface ToolPolicy {
  write?: boolean;
  local?: boolean;
  untrusted?: boolean;
  fallback?: string;
  /** `timeout` is the tool's, in milliseconds. */
  resource?: { name: string; limit: number; timeout: number };
}

/** What a call's arguments parsed to, masked. */
export interface PinnedArguments {
  /** As JSON, for people and the audit log. */
  args: Value;
  /** What it takes to get the very values back, such as which texts were dates. */
  details?: Value;
  /** Names the schema and the process that parsed them. */
  parser?: string;
}

/** A person's word on one attempt of a write. */
export type AttemptResolution = Resolution & {
  attempt: number;
  requestId?: string;
  /** In place of a large `output`. */
  stored?: Value;
};

/** An approval with other arguments. */
export interface Edit {
  args: Value;
  /** What the approver was shown, and for which tool. */
  shown: PinnedArguments;
  tool: string;
  by?: string;
}

/** The reads behind a step's conditions. `waits` counts the task's waits, if one has come since they were made. */
export interface Guards {
  reads: ToolStep[];
  /** The groups around the step, from the inside out, and the values that its conditions take from the reads. */
  groups?: Step[];
  values?: Step[];
  /** For a read within a group: the number of its first call that counts, and whether its result is a list of such. */
  rounds?: [id: string, firstItem: number, isList: boolean][];
  waits?: number;
}

export type GuardedStep = ForStep & { guards: Guards };

export interface CallRequest extends ForStep {
  tool: string;
  /** Arguments that a model chose. Without them, the step's own are resolved. */
  args?: Value;
  /** The ReAct round and call index, or the number of the repair. Empty for a tool step's first call. */
  position: string;
  /** Who or what led to this call, for the audit log. */
  decision: string;
  /** The call's result is the step's, so the step's acceptance rules apply. */
  final?: boolean;
  /** Fingerprints of calls that failed as wrong, which must not be sent again. */
  wrongCalls?: string[];
  /** The step comes from a revised plan, and must not repeat a write by accident. */
  revised?: boolean;
  /** A model chose the call, or wrote its plan. */
  byModel?: boolean;
  /** What has shaped the `whole` call through whoever chose it, and what is in the results of the `steps` that it needs. */
  taint?: { whole?: Taint; steps?: { id: string; taint: Taint; isGate: boolean }[] };
  guards?: Guards;
  /** The guards of the controllers' steps that led to a sub-agent's write. */
  orderGuards?: GuardedStep[];
  /** It is such a read made again, which the rules have allowed before. */
  isRecheck?: boolean;
  /** The plan uses the call's result, so a person who says that it happened must give one. */
  needsOutput?: boolean;
  /** The request ID that a person approved, and the values that they saw. */
  approved?: string;
  approvedArgs?: PinnedArguments;
  /** Who has approved those values, or the latest edit. */
  approvals?: Approval[];
  /** Each changes the arguments that the one before it gave. */
  edits?: Edit[];
  resolution?: AttemptResolution;
  /** The workflow has waited for the event of this attempt, until it came or its time was up. */
  awaited?: number;
  /** What the workflow takes the tool's policy to be. The worker corrects it if a deploy has changed it. */
  policy?: ToolPolicy;
  /** How many of the task's messages had been seen when the call was chosen. */
  messagesSeen?: number;
  /** The tool whose failure led to this fallback. */
  fallbackFor?: string;
  /** When the call's slot of a resource goes to another. */
  slotUntil?: number;
  /** The task's `baseRunId`, where that is not the present run. */
  baseRunId?: string;
}

export interface CallFailure {
  kind: 'failed';
  reason: Reason;
  /** Sending the same call again would fail again. Otherwise it didn't get through. */
  wrong: boolean;
  /** The write happened, though its result was refused. */
  applied?: boolean;
  fingerprint?: string;
}

/** With `hasNoResult`, the call was only rehearsed, and `value` says so. */
export type CallOutcome = { kind: 'ok'; value: Value; hasNoResult?: true } | CallFailure;

/** A halt holds the call, or another write with its key is in doubt. With `isInDoubt`, an earlier attempt of its own is too. */
export type Blocked = Obstacle & { kind: 'blocked'; isInDoubt?: boolean; unsent?: boolean };

/** Nothing was sent: the slot's lease ran short, a pause or a rule holds it, or the user has written since. */
export type Stopped =
  { kind: 'slot_expired' } | { kind: 'held'; unsent?: boolean } | Blocked | { kind: 'overtaken'; messages: number };

export type CallReply =
  | CallOutcome
  | Stopped
  /** Nothing was sent, because this worker has another policy for the tool. */
  | { kind: 'policy'; policy: ToolPolicy }
  /** Nothing was done, because the request has `onlyIfRecorded` and the ledger lacks the call. */
  | { kind: 'deferred' }
  /** The tool has started a job, and the call ends with an event. */
  | { kind: 'pending'; claim: EventClaim; attempt: number; until?: number }
  | InputNeeded;

/** `problem` says why a write that the rollback has dealt with is still in force. */
export type UndoReply = { kind: 'settled'; problem?: string; failed?: boolean } | { kind: 'slot_expired' } | Blocked;

/** What an approval rule demands. `after` is in milliseconds. */
export interface Quorum {
  count: number;
  permission?: string;
  except?: string;
  escalate?: { after: number; permission?: string };
}

export interface InputNeeded {
  kind: 'approval' | 'unknown_outcome';
  requestId: string;
  fingerprint: string;
  attempt: number;
  args: Value;
  pinned?: PinnedArguments;
  origins?: Origin[];
  message: string;
  /** The latest edit could not be used, so the call is back at the arguments before it. */
  dropsEdit?: boolean;
  /** Absent where any one person may approve. */
  quorum?: Quorum;
  /** Those that these values have already, which are not enough. */
  approvals?: Approval[];
  settlesAt?: string;
}

export interface Write {
  requestId: string;
  stepId: string;
  tool: string;
  taskQueue: string;
  /** Orders writes by completion. */
  sequence: number;
  resource?: ToolPolicy['resource'];
  /** For the Temporal UI. The arguments are masked, and absent where they are large. */
  item?: number;
  args?: Json;
  /** Why it can't be undone, where that is known beforehand. */
  problem?: string;
}

export interface PolicyQuestion {
  /** The keys of the task whose agent has the policy, and of the one that makes the call. */
  controller: string;
  caller: string;
  requestId: string;
  stepId: string;
  tool: string;
  effect: 'read' | 'write';
  args: string;
}

export interface PolicyVerdict {
  deny?: string;
  ask?: Quorum | true;
}
