import type { CommandRate } from '../commands/fields.js';
import type { Profile } from '../contracts/activities.js';
import type { AttemptResolution, Write } from '../contracts/calls.js';
import type { Ending, LogEntry, Value } from '../contracts/common.js';
import type { PendingMessage } from '../contracts/conversation.js';
import type { Answer, Brief, Deviation, PlanOrigin, ReplanCause } from '../contracts/model-activities.js';
import type { Lineage } from '../contracts/orders.js';
import type { OutsideEvent } from '../contracts/waits.js';
import type { Reason } from '../errors.js';
import type { Plan, Step, StepStatus } from '../plans/plan.js';
import { fromEarlierContent, joinTaints, type Taint } from '../plans/taint.js';
import type { Effect, TaskRequest, TaskResult, TaskState, TaskStatus, WorkOrder } from '../task.js';
import type { ActivityCommand, Run } from './machine.js';
import type { Block, InputRequest, Order, SlotHolder, Work } from './work.js';

export interface StepRecord {
  step: Step;
  status: StepStatus;
  error?: Reason;
  /** What has gone into its result, apart from the plan. */
  taint?: Taint;
  /** How many waits the task had been through when it ended. */
  waits?: number;
  /** The step comes from a revised plan. */
  revised?: boolean;
  /** It had ended when the plan was last revised. */
  seen?: boolean;
  /** The step did not finish, and a revised plan went on without it. */
  replaced?: boolean;
  /** `skipped` lists the items whose `when` is false, last first, and `run` counts the others. */
  items?: { total: number; next: number; done: number; skipped: number[]; run?: number; failed?: number };
  failedItems?: number[];
  /** For a step of a group: its status in the present round, the number of that round's first item, and whether any round has run it. */
  turn?: StepStatus;
  firstItem?: number;
  hasRun?: boolean;
  /** A rehearsal lacks its result. */
  isUnrehearsed?: boolean;
}

export interface ReplanRequest {
  cause: ReplanCause;
  reason: string;
  plan?: unknown;
  /** How the task ends if the plan can't be revised. Without it, the old plan goes on. */
  otherwise?: Reason;
  /** The plan is being revised for it. */
  started?: boolean;
  /** The update that sent it, whose sender is told once it has been checked. */
  update?: string;
}

/** An activity, a signal or the start of a child that has been asked for. */
export interface Flight {
  /** An activity has this ID in Temporal too, where a replay checks it. */
  id: string;
  job: string;
  /** What its job needs in order to take its outcome. */
  about?: unknown;
  /** The log entries that it carries. */
  entries?: LogEntry[];
  /** An ending cancels a `read` at once, and a `write` only where it interrupts. */
  stops?: 'read' | 'write';
  cancelled?: boolean;
  isActivity?: boolean;
  /** Only a first attempt is local. If that fails, this command is given again at `retryAt`, as an ordinary activity. */
  local?: ActivityCommand;
  retryAt?: number;
}

/** How far a task that is ending has come. From `learn` on, this run is the last. */
export type Closing =
  | { at: 'resolve'; resolutions: AttemptResolution[] }
  | { at: 'rollback' | 'learn' | 'record' | 'ended' }
  /** The result could not be recorded. */
  | { at: 'salvage'; problem: Reason }
  | { at: 'report'; result: TaskResult; hasEndHook: boolean }
  | { at: 'announce' | 'end' | 'cancel'; result: TaskResult }
  | { at: 'hook'; result: TaskResult; until: number };

/** All that a task's workflow knows. It crosses continue-as-new whole. */
export interface State {
  version: 2;
  run: Run;
  /** The run in which the task began or was last reset. Its calls stand in the runs that continue it. */
  baseRunId?: string;
  /** The latest time that an input has brought. No decision reads a clock. */
  now: number;
  /** Activities, signals and starts of children that have not ended, by what each is for. */
  flights: Record<string, Flight>;
  /** When the timers that have been started are due. None is ever cancelled. */
  timers: number[];
  /** The updates that are answered once the store has all that commands have changed. */
  awaitingStore: string[];
  /** The local calls since an ordinary activity last ended, which all belong to one workflow task. */
  batch?: { calls: number; since: number };
  /** A decision may rest on something that a lost workflow task would take with it, so no write may be local. */
  unrecorded?: boolean;
  /** The steps of which the ledger has no call, as far as a waiting replan has asked. */
  probed?: Record<string, true>;
  /** The store has no checkpoint of the task, as after a handover from an earlier release. */
  lacksCheckpoint?: boolean;
  /** The marks of the receipts that no activity has been given yet, and the latest of those before. */
  marks?: string[];
  cannotArchive?: boolean;
  /** What the log has been told, so that only changes follow. */
  logged: {
    /** Of the latest entry that the memo reflects too. */
    serial: number;
    waits: [id: string, version: string][];
    /** Why it was last said to be blocked. */
    blocked?: string;
    /** The steps whose `progress` is being logged, each with a digest of its last. */
    steps: [id: string, progress: string][];
    /** How many versions of the plan it knows. */
    plans: number;
    /** Every change of a step is logged, since a call that is taken from the ledger logs nothing. */
    isReset?: boolean;
  };
  /** What the memo says. */
  published?: { serial: number; findableAs: TaskState };
  /** What the controller was last told, and when it is told again. */
  reported?: { news: string; againAt: number };
  /** The history is long. New work waits until `drainUntil`, and then goes on until the `awaited` flights have ended. */
  continuing?: { isFull: boolean; grace: number; drainUntil?: number; awaited?: string[] };
  /** Temporal has been asked to cancel this run. */
  cancelled?: boolean;
  closing?: Closing;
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
  /** From the memo, for the store. */
  requestHash?: string;
  /** Its ID belongs to an earlier task. This run is no task, so clients and `onEnd` pass over it. */
  isRepeat?: true;
  /** Messages that are on their way to the store. */
  inbox?: PendingMessage[];
  /** How many messages have reached the root task since it began, as far as this task knows. */
  messages?: number;
  /** The number of the latest message that left the inbox. A call or a turn may tell of one sooner. */
  storedMessages?: number;
  /** The one step of `direct` or `react` once it has answered, which a late message takes up again. */
  answered?: Work;
  /** How many waits for a person, and pauses, have ended. What was read before one may no longer be true. */
  waits?: number;
  /** The task or a sub-agent has asked a question. */
  hasAsked?: boolean;
  /** Some step `isUnrehearsed`. */
  hasUnrehearsed?: boolean;
  commandRate?: CommandRate;
  counts: Record<
    'iterations' | 'revisions' | 'replans' | 'reviews' | 'sinceReview' | 'orders' | 'errors' | 'serial' | 'flights',
    number
  >;
  reviewing?: boolean;
  /** Fingerprints of the latest calls that failed as wrong. */
  wrongCalls: string[];
  /** Reads that went on to a fallback. While one is also in `wrongCalls`, its repeat goes there at once. */
  readsForFallback?: string[];
  /** The steps in which each tool has failed since it last worked. */
  toolFailures: [tool: string, stepIds: string[]][];
  /** What had been read by whoever wrote the plan, or the task's work order. */
  planTaint?: Taint;
  orders: WorkOrder[];
  /** Findings on sub-agents' results that were delivered unverified. */
  findings: string[];
  draft?: { answer?: Value; findings?: string[]; revisions: number };
  /** With `interrupts`, the signals of writes in flight fire too. */
  ending?: Ending & { rollback: boolean; interrupts: boolean; keepsWrites?: 'kept' | 'ran_out' };
  /** The writes whose sequence lies between `before` and `after` have been dealt with. */
  undoing?: SlotHolder & {
    before?: number;
    after?: number;
    /** The place of the last question in the log. */
    askedAt?: number;
    /** The writes in doubt that have yet to be looked up. */
    doubts?: Write[];
    write?: Write;
    block?: Block;
    /** Why the undo of `write` could not be run. */
    problem?: string;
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
    version: 2,
    run: { workflowId: '', runId: '', firstRunId: '', taskQueue: '' },
    now: startedAt,
    flights: {},
    timers: [],
    awaitingStore: [],
    logged: { serial: 0, waits: [], steps: [], plans: 0 },
    unrecorded: true,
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
    counts: {
      iterations: 0,
      revisions: 0,
      replans: 0,
      reviews: 0,
      sinceReview: 0,
      orders: 0,
      errors: 0,
      serial: 0,
      flights: 0,
    },
    wrongCalls: [],
    toolFailures: [],
    planTaint: lineage?.untrusted ? [fromEarlierContent] : lineage?.taint,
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
  const hasItemsDone = (items?.done ?? 0) > 0 || step.group !== undefined || 'steps' in step;
  return status === 'running' && (hasItemsDone || works.some((work) => work.stepId === step.id && work.sent));
}

/** Replaces a value of an earlier round, which may be on its way to an archive that would take the new one along. */
export function setValue(state: State, key: string, value: Value): void {
  state.values[key] = value;
  const { archive } = state.flights;
  if (archive) archive.about = (archive.about as string[]).filter((other) => other !== key);
}

/** All that has gone into the task's plan and results. */
export function taintOfTask({ planTaint, steps }: State): Taint | undefined {
  return steps.reduce((all, { taint }) => (taint ? joinTaints(all, taint) : all), planTaint);
}

export function isModelsWork({ plan, lineage }: State): boolean {
  return Boolean(plan?.byModel || plan?.origin === 'mode' || lineage?.byModel);
}

export function noteWait(state: State): void {
  state.waits = (state.waits ?? 0) + 1;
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

/** From here on the run is the last, and no other rule runs. */
export function isRecordingResult({ closing }: State): boolean {
  return closing !== undefined && closing.at !== 'resolve' && closing.at !== 'rollback';
}
