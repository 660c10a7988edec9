// Work in progress is plain data, so that it crosses continue-as-new at any moment when no activity is running.

import { hasAgreed } from '../approvers.js';
import type { CallOutcome, CallRequest, PinnedArguments } from '../contracts/calls.js';
import type { Ending, Value } from '../contracts/common.js';
import type { Obstacle } from '../contracts/controls.js';
import type { Deviation } from '../contracts/model-activities.js';
import type { PreparedOrder } from '../contracts/orders.js';
import type { EventClaim } from '../contracts/waits.js';
import type { Reason } from '../errors.js';
import { clip, type Json } from '../json.js';
import type { Taint } from '../plans/taint.js';
import type { Approval, Resolution, TaskState, Wait } from '../task.js';

/** A person's approval, rejection, answer or resolution. While `isLarge`, its value is on its way to `stored`. */
export type Verdict = { by?: string; isLarge?: boolean } & (
  | (Partial<Approval> & { kind: 'approval'; approved: boolean; withdrawn?: boolean; args?: Json; stored?: Value })
  | { kind: 'question'; value: Json; stored?: Value; untrusted?: boolean }
  | { kind: 'unknown_outcome'; resolution: Resolution & { stored?: Value } }
);

/** A plan is approved or rejected as a call is. */
export function verdictKindFor({ kind }: Pick<Wait, 'kind'>): Verdict['kind'] {
  return kind === 'plan' ? 'approval' : kind;
}

export function approvalIn({ by, reason, permissions, escalated, at = '' }: Verdict & { kind: 'approval' }): Approval {
  return { by, reason: reason && clip(reason, 1_000), permissions, escalated, at };
}

/** The request as it stays open after this verdict, if it needs more approvers. */
export function stillOpen(wait: Wait, verdict: Verdict): Wait | undefined {
  if (wait.kind !== 'approval' || !wait.approvers || verdict.kind !== 'approval') return undefined;
  if (!verdict.approved || verdict.args !== undefined) return undefined;
  if (hasAgreed(wait.approvers, verdict.by)) return wait;
  const agreed = [...wait.approvers.agreed, approvalIn(verdict)];
  return agreed.length < wait.approvers.count ? { ...wait, approvers: { ...wait.approvers, agreed } } : undefined;
}

export function isEscalated(wait: Wait): boolean {
  return wait.kind === 'approval' && wait.approvers?.escalation?.escalated === true;
}

/** Changes whenever an open request does. */
export function versionOf(wait: Wait): string {
  const agreed = wait.kind === 'approval' ? (wait.approvers?.agreed.length ?? 0) : 0;
  return `${wait.id}${agreed > 0 ? ` ${agreed}` : ''}${isEscalated(wait) ? ' escalated' : ''}${holdsUp(wait) ? '' : ' reconsidering'}`;
}

/** A request to a person, with their verdict once it is given. */
export interface InputRequest {
  wait: Wait;
  verdict?: Verdict;
}

export type CallInputRequest = InputRequest & {
  attempt: number;
  fingerprint: string;
  pinned?: PinnedArguments;
  /** Those that its values had before it was opened. */
  approvals?: Approval[];
};

/** A wait for a halt to be lifted, or for another write with the same key to be settled. */
export interface Block extends Obstacle {
  since: number;
  /** When the store is asked again, in case nobody wakes the task. */
  checkAt: number;
  isInDoubt?: boolean;
}

/** A wait for an outside event. */
export interface EventWait extends EventClaim {
  until?: number;
  /** The store has been asked since the latest event of this name arrived. */
  checked?: boolean;
  /** Its time is up, and the store is asked once more. */
  expired?: boolean;
  value?: Value;
}

/** A place in a resource's queue. `until` is set once the slot is granted. */
export interface Slot {
  ticket: string;
  resource: string;
  /** How often the ticket has been sent, and when it is sent again. */
  asked?: number;
  askAt?: number;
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
      | 'approvals'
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
  /** An attempt may have been sent. */
  begun?: boolean;
  /** It has waited, and a caller's replan came before it was sent. */
  withheld?: boolean;
  block?: Block;
  /** It has had a `block`. */
  wasBlocked?: boolean;
  /** The store held it, and it is tried again then. */
  retryAt?: number;
  /** It waits for an earlier call of the same reply. */
  queued?: boolean;
  /** How often a worker has corrected its tool's policy. */
  corrections?: number;
  /** Why the tools before this fallback failed. */
  earlier?: Reason;
  outcome?: CallOutcome;
}

/** What a sub-agent's task tells its controller. */
export interface OrderReport {
  id: string;
  state: TaskState;
  waitingFor: Wait[];
  /** What holds up one of its calls. */
  blocked?: Reason;
  ending?: Ending;
  /** In place of `taint`, from a sub-agent that ends under format 1 or 2. */
  untrusted?: boolean;
  /** These two come with the ending. */
  taint?: Taint;
  marks?: string[];
}

export interface Order extends Omit<PreparedOrder, 'key'> {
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
  /** A caller's replan leaves its step out, so it is stopped before it makes the call that it waits with. */
  isDropped?: boolean;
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
  /** With `isDropped`, its order was stopped for a replan, and is placed again only if the step stays. */
  | { at: 'start'; isDropped?: boolean }
  /** `value` is a group's own result. */
  | { at: 'join'; value?: Value }
  | { at: 'round' }
  | { at: 'call'; call: Call }
  | { at: 'turn' }
  | { at: 'calls'; calls: Call[] }
  | { at: 'sleep'; until: number }
  | { at: 'event'; wait: EventWait }
  | { at: 'ask'; prompt: InputRequest; trouble?: StepFailure }
  | { at: 'order'; order: Order }
  | { at: 'observe'; order: Order; value: Value; accepted?: boolean }
  | { at: 'judge'; value: Value; call?: StepFailure['call'] }
  | { at: 'reflect'; trouble: StepFailure }
  | Finish;

export type Finish =
  | { at: 'completed'; value: Value }
  | { at: 'skipped'; reason?: Reason }
  /** `final` rules a replan out. */
  | { at: 'failed'; reason: Reason; final?: boolean }
  /** A `forEach` step has been opened, and its items follow, or the steps of a group's round do. */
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
  /** No activity has done anything for this step yet, so a replan may take it back. */
  fresh?: boolean;
  /** It has made a call or placed an order, so a replan must not reuse its step's ID. */
  sent?: boolean;
  /** From its own calls and orders. */
  taint?: Taint;
  overdue?: boolean;
  react?: { round: number; previous?: string; outcomes: CallOutcome[]; unseen: Deviation[] };
  /** Calls whose requests stay open while its model hears a message. */
  setAside?: Call[];
  orders?: { failed: string[]; findings: string[]; revisions: number; problem?: Reason };
}

export function callsOf({ stage }: Work): Call[] {
  if (stage.at === 'call') return [stage.call];
  return stage.at === 'calls' ? stage.calls : [];
}

/** Leaves out the tool steps that wait for no person, event or rule. Each input of a wide plan passes hundreds. */
export function mayWait(works: Work[]): Work[] {
  return works.filter(({ stage, setAside }) => {
    if (stage.at !== 'call' || setAside) return true;
    const { prompt, pending, block } = stage.call;
    return prompt || pending || block;
  });
}

export function inputRequestsOf(work: Work): InputRequest[] {
  const { setAside, stage } = work;
  if (setAside) return [...inputRequestsOf({ stage } as Work), ...setAside.flatMap(({ prompt }) => prompt ?? [])];
  if (work.stage.at === 'ask') return [work.stage.prompt];
  if (work.stage.at === 'call') return work.stage.call.prompt ? [work.stage.call.prompt] : [];
  return callsOf(work).flatMap((call) => (call.prompt ? [call.prompt] : []));
}

export function eventWaitsOf(work: Work): EventWait[] {
  if (work.stage.at === 'event') return [work.stage.wait];
  if (work.stage.at === 'call') return work.stage.call.pending ? [work.stage.call.pending] : [];
  return callsOf(work).flatMap(({ pending }) => pending ?? []);
}

/** The requests of a sub-agent that nobody has settled. */
export function waitsOfOrder(order: Order): Wait[] {
  if (order.ending || order.isDropped) return [];
  return (order.report?.waitingFor ?? []).flatMap(
    (wait) =>
      order.verdicts.reduce<Wait | undefined>(
        (open, { id, verdict }) => (open?.id === id ? stillOpen(open, verdict) : open),
        wait,
      ) ?? [],
  );
}

export function waitsOf(work: Work): Wait[] {
  if (work.stage.at === 'order') return waitsOfOrder(work.stage.order);
  return inputRequestsOf(work)
    .filter(({ verdict }) => !verdict)
    .map(({ wait }) => wait);
}

/** What holds up a call of the work, or of its sub-agent. */
export function whyBlocked(work: Work): Reason | undefined {
  if (work.stage.at === 'order') return work.stage.order.ending ? undefined : work.stage.order.report?.blocked;
  return callsOf(work).find(({ block }) => block)?.block?.reason;
}

/** The task goes on beside a request that its model is reconsidering. */
export function holdsUp(wait: Wait): boolean {
  return wait.kind !== 'approval' || !wait.reconsidering;
}

/** What the work is waiting for, if it is only waiting. */
export function blockerOf(work: Work): 'person' | 'timer' | 'event' | 'replan' | 'rule' | undefined {
  const { stage } = work;
  if (stage.at === 'sleep') return 'timer';
  if (stage.at === 'start' && stage.isDropped) return 'replan';
  const calls = callsOf(work);
  const awaitsReplan = calls.some(({ overtaken, withheld }) => overtaken || withheld) ? 'replan' : undefined;
  const other = awaitsReplan ?? (whyBlocked(work) && 'rule');
  const blocker = eventWaitsOf(work).length > 0 ? 'event' : waitsOf(work).some(holdsUp) ? 'person' : other;
  if (!blocker) return undefined;
  if (stage.at === 'order') return stage.order.report?.state === 'waiting_input' ? 'person' : undefined;
  const isBlocked = (call: Call): unknown =>
    call.outcome ||
    call.pending ||
    call.block ||
    call.overtaken ||
    call.withheld ||
    (call.prompt ? !call.prompt.verdict : call.queued);
  return calls.every(isBlocked) ? blocker : undefined;
}

export function hasUnknownOutcome(work: Work): boolean {
  return waitsOf(work).some((wait) => wait.kind === 'unknown_outcome');
}

/** Whether a replan may take the work away: it only waits, and nothing that it did is in doubt. */
export function isRevisable(work: Work): boolean {
  const isInDoubt =
    hasUnknownOutcome(work) || callsOf(work).some(({ pending, block }) => pending?.write || block?.isInDoubt);
  return blockerOf(work) !== undefined && work.stage.at !== 'order' && !isInDoubt;
}

export function workName({ stepId, item }: Pick<Work, 'stepId' | 'item'>): string {
  return item === undefined ? stepId : `${stepId}[${item}]`;
}
