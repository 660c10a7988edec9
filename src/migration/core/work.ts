// Work in progress is plain data, so that it crosses continue-as-new at any moment when no activity is running.
import type { CallOutcome, CallRequest, PinnedArguments } from '../../core/contracts/calls.js';
import type { Ending, Value } from '../../core/contracts/common.js';
import type { Deviation } from '../../core/contracts/model-activities.js';
import type { PreparedOrder } from '../../core/contracts/orders.js';
import type { EventClaim } from '../../core/contracts/waits.js';
import type { Reason } from '../../core/errors.js';
import type { Json } from '../../core/json.js';
import type { Resolution, TaskState, Wait } from '../../core/task.js';

/** A person's approval, rejection, answer or resolution. While `isLarge`, its value is on its way to `stored`. */
export type Verdict = { by?: string; isLarge?: boolean } & (
  | { kind: 'approval'; approved: boolean; reason?: string; withdrawn?: boolean; args?: Json; stored?: Value }
  | { kind: 'question'; value: Json; stored?: Value }
  | { kind: 'unknown_outcome'; resolution: Resolution & { stored?: Value } }
);

/** A plan is approved or rejected as a call is. */
export function verdictKindFor({ kind }: Pick<Wait, 'kind'>): Verdict['kind'] {
  return kind === 'plan' ? 'approval' : kind;
}

/** A request to a person, with their verdict once it is given. */
export interface InputRequest {
  wait: Wait;
  verdict?: Verdict;
}

export type CallInputRequest = InputRequest & { attempt: number; fingerprint: string; pinned?: PinnedArguments };

/** A wait for an outside event. */
export interface EventWait extends EventClaim {
  until?: number;
  /** The store has been asked since the latest event of this name arrived. */
  checked?: boolean;
  value?: Value;
}

/** A place in a resource's queue. `until` is set once the slot is granted. */
export interface Slot {
  ticket: string;
  resource: string;
  queued?: boolean;
  until?: number;
  preempted?: boolean;
}

export interface SlotHolder {
  slot?: Slot;
  preemptions?: number;
}

export interface Call
  extends SlotHolder,
    Pick<
      CallRequest,
      | 'tool'
      | 'args'
      | 'position'
      | 'decision'
      | 'approved'
      | 'approvedArgs'
      | 'edits'
      | 'resolution'
      | 'awaited'
      | 'fallbackFor'
    > {
  prompt?: CallInputRequest;
  /** Its tool has started a job, whose end an event reports. */
  pending?: EventWait & { attempt: number; write: boolean };
  /** For a call of a ReAct turn. Any other call has seen what its plan has. */
  messagesSeen?: number;
  /** The user has written since its plan was made, so it waits for a revision to keep or drop it. */
  overtaken?: boolean;
  /** It waits for an earlier call of the same reply. */
  queued?: boolean;
  /** How often a worker has corrected its tool's policy. */
  corrections?: number;
  /** Its outcome holds untrusted content. */
  untrusted?: boolean;
  /** Why the tools before this fallback failed. */
  earlier?: Reason;
  outcome?: CallOutcome;
}

/** What a sub-agent's task tells its controller. */
export interface OrderReport {
  id: string;
  state: TaskState;
  waitingFor: Wait[];
  ending?: Ending;
  untrusted?: boolean;
}

export interface Order extends PreparedOrder {
  id: string;
  path: string;
  startedAt?: number;
  /** When to look whether the sub-agent's task still lives. */
  checkAt: number;
  report?: OrderReport;
  ending?: Ending;
  /** Verdicts on the sub-agent's requests, which stay listed so that a stale report can't raise one again. */
  verdicts: { id: string; verdict: Verdict; sent?: boolean }[];
  /** How many of the user's messages the sub-agent knows of. */
  messages?: number;
  /** How many outside events had arrived when the sub-agent was last told to look. */
  events?: number;
  /** What the sub-agent was last told. */
  told?: 'pause' | 'resume' | 'abort' | 'ynuo.stop';
}

export interface StepFailure {
  reason: Reason;
  call?: { tool: string; args?: Value };
  /** Other arguments might help. */
  wrong?: boolean;
  /** The write happened, though its result was refused. */
  applied?: boolean;
}

export type Stage =
  | { at: 'open' }
  | { at: 'start' }
  | { at: 'join' }
  | { at: 'call'; call: Call }
  | { at: 'turn' }
  | { at: 'calls'; calls: Call[] }
  | { at: 'sleep'; until: number }
  | { at: 'event'; wait: EventWait }
  | { at: 'ask'; prompt: InputRequest; trouble?: StepFailure }
  | { at: 'order'; order: Order }
  | { at: 'observe'; order: Order; value: Value }
  | { at: 'judge'; value: Value; call?: StepFailure['call'] }
  | { at: 'reflect'; trouble: StepFailure }
  | Finish;

export type Finish =
  | { at: 'completed'; value: Value }
  | { at: 'skipped'; reason?: Reason }
  /** `final` rules a replan out. */
  | { at: 'failed'; reason: Reason; final?: boolean }
  /** A `forEach` step has been opened, and its items follow. */
  | { at: 'expanded' };

/** One step, or one item of a `forEach` step, that has started. */
export interface Work {
  stepId: string;
  item?: number;
  stage: Stage;
  startedAt: number;
  /** Failures in a row. */
  failures: number;
  /** Reflections and orders so far. It gives each its own position. */
  tries: number;
  deviations: Deviation[];
  /** It has made a call or placed an order, so a replan must not reuse its step's ID. */
  sent?: boolean;
  untrusted?: boolean;
  overdue?: boolean;
  react?: { round: number; previous?: string; outcomes: CallOutcome[]; unseen: Deviation[] };
  orders?: { failed: string[]; findings: string[]; revisions: number; problem?: Reason };
}

export function callsOf({ stage }: Work): Call[] {
  if (stage.at === 'call') return [stage.call];
  return stage.at === 'calls' ? stage.calls : [];
}

export function inputRequestsOf(work: Work): InputRequest[] {
  if (work.stage.at === 'ask') return [work.stage.prompt];
  return callsOf(work).flatMap((call) => (call.prompt ? [call.prompt] : []));
}

export function eventWaitsOf(work: Work): EventWait[] {
  return work.stage.at === 'event' ? [work.stage.wait] : callsOf(work).flatMap(({ pending }) => pending ?? []);
}

/** The requests of a sub-agent that nobody has settled. */
export function waitsOfOrder(order: Order): Wait[] {
  if (order.ending) return [];
  return (order.report?.waitingFor ?? []).filter((wait) => !order.verdicts.some(({ id }) => id === wait.id));
}

export function waitsOf(work: Work): Wait[] {
  if (work.stage.at === 'order') return waitsOfOrder(work.stage.order);
  return inputRequestsOf(work).flatMap((prompt) => (prompt.verdict ? [] : [prompt.wait]));
}

/** What the work is waiting for, if it is only waiting. */
export function blockerOf(work: Work): 'person' | 'timer' | 'event' | 'replan' | undefined {
  const { stage } = work;
  if (stage.at === 'sleep') return 'timer';
  if (stage.at === 'call' && stage.call.overtaken) return 'replan';
  const blocker = eventWaitsOf(work).length > 0 ? 'event' : waitsOf(work).length > 0 ? 'person' : undefined;
  if (!blocker) return undefined;
  if (stage.at === 'order') return stage.order.report?.state === 'waiting_input' ? 'person' : undefined;
  const isBlocked = (call: Call): unknown =>
    call.outcome || call.pending || (call.prompt ? !call.prompt.verdict : call.queued);
  return callsOf(work).every(isBlocked) ? blocker : undefined;
}

export function hasUnknownOutcome(work: Work): boolean {
  return waitsOf(work).some((wait) => wait.kind === 'unknown_outcome');
}

/** Whether a replan may take the work away: it only waits, and nothing that it did is in doubt. */
export function isRevisable(work: Work): boolean {
  const isInDoubt = hasUnknownOutcome(work) || callsOf(work).some(({ pending }) => pending?.write);
  return blockerOf(work) !== undefined && work.stage.at !== 'order' && !isInDoubt;
}

export function workName({ stepId, item }: Pick<Work, 'stepId' | 'item'>): string {
  return item === undefined ? stepId : `${stepId}[${item}]`;
}
