// Work in progress is plain data, so that it crosses continue-as-new at any moment when no activity is running.
import type { CallOutcome, CallRequest, PinnedArguments } from './contracts/calls.js';
import type { Ending } from './contracts/common.js';
import type { Deviation } from './contracts/model-activities.js';
import type { PreparedOrder } from './contracts/orders.js';
import type { Value } from './contracts/values.js';
import type { Reason } from './errors.js';
import type { Json } from './json.js';
import type { Resolution, TaskState, Wait } from './task.js';

/** A person's approval, rejection, answer or resolution. While `isLarge`, its value is on its way to `stored`. */
export type Verdict =
  | { kind: 'approval'; approved: boolean; by?: string; reason?: string; withdrawn?: boolean }
  | { kind: 'question'; value: Json; stored?: Value; by?: string; isLarge?: boolean }
  | { kind: 'unknown_outcome'; resolution: Resolution & { stored?: Value }; by?: string; isLarge?: boolean };

/** A request to a person, with their verdict once it is given. */
export interface InputRequest {
  wait: Wait;
  verdict?: Verdict;
}

export type CallInputRequest = InputRequest & { attempt: number; fingerprint: string; pinned?: PinnedArguments };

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
      'tool' | 'args' | 'position' | 'decision' | 'approved' | 'approvedArgs' | 'resolution' | 'fallbackFor'
    > {
  prompt?: CallInputRequest;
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
export function blockerOf(work: Work): 'person' | 'timer' | 'replan' | undefined {
  const { stage } = work;
  if (stage.at === 'sleep') return 'timer';
  if (stage.at === 'call' && stage.call.overtaken) return 'replan';
  if (waitsOf(work).length === 0) return undefined;
  if (stage.at === 'order') return stage.order.report?.state === 'waiting_input' ? 'person' : undefined;
  const isBlocked = (call: Call): unknown => call.outcome || (call.prompt ? !call.prompt.verdict : call.queued);
  return callsOf(work).every(isBlocked) ? 'person' : undefined;
}

export function hasUnknownOutcome(work: Work): boolean {
  return waitsOf(work).some((wait) => wait.kind === 'unknown_outcome');
}

/** Whether a replan may take the work away: it only waits, and nothing that it did is in doubt. */
export function isRevisable(work: Work): boolean {
  return blockerOf(work) !== undefined && work.stage.at !== 'order' && !hasUnknownOutcome(work);
}

export function workName({ stepId, item }: Pick<Work, 'stepId' | 'item'>): string {
  return item === undefined ? stepId : `${stepId}[${item}]`;
}
