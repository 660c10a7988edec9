import type { Profile } from '../../core/contracts/activities.js';
import type { Write } from '../../core/contracts/calls.js';
import type { Ending, LogEntry, Value } from '../../core/contracts/common.js';
import type { IncomingMessage } from '../../core/contracts/conversation.js';
import type { Answer, Brief, Deviation, PlanOrigin, ReplanCause } from '../../core/contracts/model-activities.js';
import type { Lineage } from '../../core/contracts/orders.js';
import type { OutsideEvent } from '../../core/contracts/waits.js';
import type { Reason } from '../../core/errors.js';
import type { Plan, Step, StepStatus } from '../../core/plans/plan.js';
import type { Effect, TaskRequest, TaskState, TaskStatus, WorkOrder } from '../../core/task.js';
import type { CommandRate } from './command-rate.js';
import type { InputRequest, Order, SlotHolder, Work } from './work.js';

/** A result is `content` from an untrusted tool, or the `choice` of a model that had read such content. */
export type Taint = 'content' | 'choice';

export type PendingMessage = IncomingMessage & { refusal?: Reason };

export interface StepRecord {
  step: Step;
  status: StepStatus;
  error?: Reason;
  taint?: Taint;
  /** The step comes from a revised plan. */
  revised?: boolean;
  /** It had ended when the plan was last revised. */
  seen?: boolean;
  /** The step did not finish, and a revised plan went on without it. */
  replaced?: boolean;
  /** `skipped` lists the items whose `when` is false, last first, and `run` counts the others. */
  items?: { total: number; next: number; done: number; skipped: number[]; run?: number; failed?: number };
  failedItems?: number[];
}

export interface ReplanRequest {
  cause: ReplanCause;
  reason: string;
  plan?: unknown;
  /** How the task ends if the plan can't be revised. Without it, the old plan goes on. */
  otherwise?: Reason;
  /** The plan is being revised for it. */
  started?: boolean;
  refusal?: Reason;
}

/** All that a task's workflow knows. It crosses continue-as-new whole. */
export interface State {
  version: 1;
  /** Once the task has begun, only the options that the workflow itself needs. */
  request: TaskRequest;
  lineage?: Lineage;
  startedAt: number;
  begun?: { task: string; root: string; profile: Profile };
  lifecycle: TaskState;
  phase: 'planning' | 'executing' | 'finalizing';
  paused?: boolean;
  /** The store holds the task's writes. It follows `paused`. */
  held?: boolean;
  /** The planner's question, or the request to approve the plan. */
  prompt?: InputRequest;
  /** The open requests for which `onWaiting` has run. */
  announced?: string[];
  /** How the latest requests were settled, to tell someone whose verdict comes too late. */
  settled?: [id: string, how: string][];
  /** Outside events that are on their way to the store, and how many have reached it. */
  arrivals?: OutsideEvent[];
  events?: number;
  plan?: Pick<Plan, 'goals' | 'output'> & {
    origin: PlanOrigin;
    needsAnswer: boolean;
    template?: string;
    byModel: boolean;
    partial?: boolean;
    messagesSeen?: number;
  };
  brief?: Brief;
  steps: StepRecord[];
  works: Work[];
  values: Record<string, Value>;
  archives: string[];
  answers: Answer[];
  deviations: Deviation[];
  replans: ReplanRequest[];
  /** The ID of the message that began the task. */
  messageId?: string;
  /** Messages that are on their way to the store. */
  inbox?: PendingMessage[];
  /** How many messages have reached the root task since it began, as far as this task knows. */
  messages?: number;
  /** The number of the latest message that left the inbox. A call or a turn may tell of one sooner. */
  storedMessages?: number;
  /** The one step of `direct` or `react` once it has answered, which a late message takes up again. */
  answered?: Work;
  /** An earlier task of the session read untrusted content, of which every model is told. */
  sessionUntrusted?: boolean;
  commandRate?: CommandRate;
  counts: Record<
    'iterations' | 'revisions' | 'replans' | 'reviews' | 'sinceReview' | 'orders' | 'errors' | 'serial',
    number
  >;
  reviewing?: boolean;
  /** Fingerprints of the latest calls that failed as wrong. */
  wrongCalls: string[];
  /** Reads that went on to a fallback. While one is also in `wrongCalls`, its repeat goes there at once. */
  readsForFallback?: string[];
  /** The steps in which each tool has failed since it last worked. */
  toolFailures: [tool: string, stepIds: string[]][];
  /** A model had read untrusted content when it wrote the plan. */
  planUntrusted?: boolean;
  /** Only for replaying histories of 0.1.0, which rolled back only if this was set. */
  mayHaveWritten?: boolean;
  orders: WorkOrder[];
  /** Findings on sub-agents' results that were delivered unverified. */
  findings: string[];
  draft?: { answer?: Value; findings?: string[]; revisions: number };
  /** With `interrupts`, the signals of writes in flight fire too. */
  ending?: Ending & { rollback: boolean; interrupts: boolean; keepsWrites?: boolean };
  /** The writes whose sequence lies between `before` and `after` have been dealt with. */
  undoing?: SlotHolder & {
    before?: number;
    after?: number;
    write?: Write;
    settled?: boolean;
    finished?: boolean;
    unserved: string[];
  };
  /** The outcome of the rollback, for the Temporal UI. `left` lists the first of the `leftCount` writes that it left. */
  rolledBack?: { undone: number; leftCount: number; left: Omit<Effect, 'requestId'>[] };
  record: NonNullable<TaskStatus['record']>;
  /** Entries that are not yet in the store's log. */
  outbox: LogEntry[];
}

export function initialState(request: TaskRequest, startedAt: number, lineage?: Lineage): State {
  return {
    version: 1,
    request,
    lineage,
    startedAt,
    lifecycle: 'created',
    phase: 'planning',
    steps: [],
    works: [],
    values: {},
    archives: [],
    answers: [],
    deviations: [],
    replans: [],
    counts: { iterations: 0, revisions: 0, replans: 0, reviews: 0, sinceReview: 0, orders: 0, errors: 0, serial: 0 },
    wrongCalls: [],
    toolFailures: [],
    planUntrusted: lineage?.untrusted,
    messages: lineage?.messagesSeen,
    orders: [],
    findings: [],
    record: [],
    outbox: [],
  };
}

/** Moves `next` on to an item that is to run. */
export function passSkippedItems(items: NonNullable<StepRecord['items']>): void {
  for (; items.skipped.at(-1) === items.next; items.next += 1, items.done += 1) items.skipped.pop();
}

/** Whether the steps that need this one may start. */
export function isSatisfied({ status, step }: StepRecord): boolean {
  return status === 'completed' || status === 'skipped' || (status === 'failed' && step.onError === 'continue');
}

/** Whether an unfinished step has made a call or placed an order. If so, a replan must not reuse its ID. */
export function hasSent({ works }: State, { step, status, items }: StepRecord): boolean {
  return status === 'running' && ((items?.done ?? 0) > 0 || works.some((work) => work.stepId === step.id && work.sent));
}

export function hasReadUntrusted(state: State): boolean {
  return Boolean(state.planUntrusted || state.sessionUntrusted) || state.steps.some((record) => record.taint);
}

const stepsBeforeDropping = 3;

export function droppedTools(state: State): string[] {
  return state.toolFailures.filter(([, stepIds]) => stepIds.length >= stepsBeforeDropping).map(([tool]) => tool);
}

export function countToolOutcome(state: State, tool: string, stepId: string, worked: boolean): void {
  const failedIn = state.toolFailures.find(([name]) => name === tool)?.[1] ?? [];
  state.toolFailures = state.toolFailures.filter(([name]) => name !== tool);
  if (!worked) state.toolFailures.push([tool, [...new Set([...failedIn, stepId])].slice(-stepsBeforeDropping)]);
}

/** Appends to a list that must stay small enough for a payload. */
export function keepLatest<T>(list: T[], item: T, limit: number): void {
  list.push(item);
  if (list.length > limit) list.shift();
}

export function openOrders(state: State): Order[] {
  return state.works.flatMap(({ stage }) => (stage.at === 'order' ? [stage.order] : []));
}
