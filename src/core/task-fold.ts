// The one fold of a task's log into its state, for the client, the command line, the console and the report.
import { type Reason, refusalsOfNow } from './errors.js';
import {
  type CallData,
  type EventData,
  type GraphData,
  type PlanStep,
  type ProgressData,
  recordedTypes,
  type TaskData,
  type TaskEvent,
} from './events.js';
import { clip } from './json.js';
import { keepLatest } from './machine/state.js';
import { ordersShown, recordShown } from './machine/status.js';
import type { StepStatus } from './plans/plan.js';
import { hasEnded, type TaskState, type TaskStatus, type Wait, type WorkOrder } from './task.js';

export interface FoldedStep extends PlanStep, ProgressData {
  failedItems?: number[];
}

export interface FoldedPlan extends Pick<GraphData, 'origin' | 'cause' | 'reason'> {
  /** Each with its latest status under this version. */
  steps: FoldedStep[];
}

type WaitEvent = TaskEvent<'waiting' | 'wait_relayed' | 'wait_changed' | 'wait_closed'>;
type Moment = Pick<TaskEvent, 'at' | 'serial'>;

const failedItemsShown = 1_000;
const activeStatuses: StepStatus[] = ['running', 'waiting', 'unknown'];

/** Takes the events in the order of the log. A `graph` must have its `steps`. */
export class TaskFold {
  about?: TaskData;
  state: TaskState = 'created';
  /** As in the task's memo, which is ahead of the log where its own is higher. */
  serial = 0;
  readonly plans: FoldedPlan[] = [];
  private steps = new Map<string, FoldedStep>();
  private readonly waits = new Map<string, Wait>();
  private readonly orders = new Map<string, Partial<WorkOrder>>();
  /** Events that travel side by side may be logged in either order. */
  private readonly placed = new Map<string, Moment & { stepId: string }>();
  private readonly record: NonNullable<TaskStatus['record']> = [];
  /** The workflow reports these steps by `progress`, so nothing is inferred about them. */
  private readonly reported = new Set<FoldedStep>();
  /** By step, each with the request ID of its call. */
  private readonly endedItems = new Map<string, Map<number, string | undefined>>();
  /** Reads that ended while the plan was still being written. */
  private readonly readEarly = new Set<string>();
  private readonly latest = new Map<string, Moment>();
  private modelWait?: Reason;
  private blocked?: Reason;

  constructor(readonly id: string) {}

  add(event: TaskEvent): void {
    if (event.taskId !== this.id) return;
    const { at, type, message, serial } = event;
    const isRecorded = recordedTypes.includes(type) && (serial !== undefined || type !== 'warning');
    if (isRecorded) keepLatest(this.record, { at, type, message: clip(message, 1_000) }, recordShown);
    if (serial && (isRecorded || type.startsWith('wait')) && this.isLatest('serial', event)) this.serial = serial;
    if (event.type === 'task') this.about = event.data;
    else if (event.type === 'graph') this.adopt(event.data);
    else if (event.type === 'state' && this.isLatest('state', event)) this.moveTo(event.data.to);
    else if (event.type === 'reset' && this.isLatest('reset', event)) this.reset(event.data);
    else if (event.type === 'order') this.order(event);
    else if (event.type === 'blocked' && this.isLatest('blocked', event)) this.blocked = event.data.reason;
    else if (isAboutWait(event)) this.wait(event);
    if (event.type === 'warning' && event.data?.busyModel) this.modelWait = { code: 'model_busy', message };
    else if (type === 'model' || type === 'state') this.modelWait = undefined;
    if (event.stepId !== undefined) this.advance(event.stepId, event);
  }

  status(): TaskStatus {
    // A late result is logged, though the workflow still asks about its call.
    const inDoubt = new Set<unknown>(
      [...this.waits.values()].flatMap((wait) => (wait.kind === 'unknown_outcome' ? [wait.requestId] : [])),
    );
    return {
      state: this.state,
      steps: [...this.steps.values()].map((step) => {
        const { id, label, status, error, waitsFor, failedItems, items } = step;
        const calls = [...(this.endedItems.get(id)?.values() ?? [])];
        const ended = calls.filter((call) => !inDoubt.has(call)).length + (items?.skipped ?? 0);
        const done = activeStatuses.includes(status) ? Math.max(ended, items?.done ?? 0) : items?.done;
        const count = items && { done: Math.min(done ?? 0, items.total), total: items.total };
        return {
          id,
          label,
          status,
          error,
          waitsFor,
          failedItems: failedItems?.toSorted((a, b) => a - b),
          items: count,
        };
      }),
      waitingFor: [...this.waits.values()],
      orders: this.orders.size > 0 ? this.ordersAsPlaced().slice(-ordersShown) : undefined,
      record: [...this.record],
      ...(this.modelWait && !['paused', 'waiting_input'].includes(this.state) && { warning: this.modelWait }),
      ...(this.blocked && !hasEnded(this.state) && { warning: this.blocked }),
    };
  }

  /** Activities that run side by side carry the workflow's events, so a later one may be logged first. */
  private isLatest(subject: string, { at, serial }: TaskEvent): boolean {
    if (serial === undefined) return true;
    const isBefore = (other?: Moment): boolean => other !== undefined && byTime({ at, serial }, other) < 0;
    if (isBefore(this.latest.get(subject)) || isBefore(this.latest.get('reset'))) return false;
    this.latest.set(subject, { at, serial });
    return true;
  }

  private adopt({ origin, cause, reason, steps = [] }: GraphData): void {
    const before = this.steps;
    const carriedOver = ({ id, kept }: PlanStep): Partial<FoldedStep> => {
      const earlier = before.get(id);
      if (!kept) this.endedItems.delete(id);
      // The revision knows how the steps that it keeps had ended.
      if (kept) return Object.assign(earlier ?? {}, { status: kept, waitsFor: undefined });
      // An open step that the revision repeats goes on, with the items that have failed so far.
      if (earlier?.status === 'waiting') return { status: 'waiting', failedItems: earlier.failedItems };
      if (this.readEarly.has(id)) return { status: 'completed' };
      return earlier?.status === 'running' ? { failedItems: earlier.failedItems } : {};
    };
    this.steps = new Map(steps.map((step) => [step.id, { status: 'pending', ...carriedOver(step), ...step }]));
    this.plans.push({ origin, cause, reason, steps: [...this.steps.values()] });
    this.readEarly.clear();
  }

  private moveTo(state: TaskState): void {
    this.state = state;
    if (hasEnded(state)) this.waits.clear();
    if (state !== 'finalizing' && state !== 'failed' && state !== 'aborted') return;
    for (const step of this.steps.values()) {
      if (step.status === 'running') step.status = state === 'finalizing' ? 'completed' : 'failed';
      else if (step.status === 'waiting' && state !== 'finalizing') step.status = 'pending';
    }
  }

  private wait(event: WaitEvent): void {
    const { type, data } = event;
    if (!this.isLatest(`wait ${data.id}`, event)) return;
    if (type === 'wait_closed') this.waits.delete(data.id);
    else if (data.wait) this.waits.set(data.id, data.wait);
  }

  private reset({ to, revision }: EventData['reset']): void {
    const plan = this.plans[revision] ?? this.plans.at(-1);
    this.steps = new Map();
    this.waits.clear();
    this.blocked = undefined;
    this.state = to;
    const untouched = {
      kept: undefined,
      error: undefined,
      waitsFor: undefined,
      items: undefined,
      failedItems: undefined,
    };
    if (plan) this.adopt({ ...plan, steps: plan.steps.map((step) => ({ ...step, ...untouched, status: 'pending' })) });
  }

  private order(event: TaskEvent<'order'>): void {
    const { stepId = '', data } = event;
    const known = this.orders.get(data.id);
    const merged = this.isLatest(`order ${data.id}`, event) ? { ...known, ...data } : { ...data, ...known };
    this.orders.set(data.id, merged);
    const first = this.placed.get(data.id);
    if (!first || byTime(event, first) < 0) this.placed.set(data.id, { at: event.at, serial: event.serial, stepId });
  }

  private ordersAsPlaced(): WorkOrder[] {
    // An order's end may reach the log before its start.
    const unknown = { taskType: 'work', input: '', priority: 3 };
    return [...this.placed]
      .sort(([, a], [, b]) => byTime(a, b))
      .map(([id, { stepId }]) => ({ stepId, ...unknown, ...this.orders.get(id) }) as WorkOrder);
  }

  private advance(id: string, event: TaskEvent): void {
    const step = this.steps.get(id);
    const isCall = event.type === 'tool_result' || event.type === 'tool_outcome';
    if (!step) return void (isCall && this.readEarly[hasSucceeded(event.data) ? 'add' : 'delete'](id));
    if (event.type === 'progress') return void (this.isLatest(`step ${id}`, event) && this.report(step, event.data));
    if (isCall && step.kind === 'tool' && hasSucceeded(event.data))
      this.endItem(id, event.data.item, event.data.requestId);
    if (event.type === 'step' && event.data.item !== undefined) return void this.failItem(step, event);
    // A local call that a rule refused is tried again if its workflow task is lost, and the rule may then let it pass.
    if (isCall && hasSucceeded(event.data) && refusalsOfNow.includes(step.error?.code ?? '') && !step.forEach) {
      Object.assign(step, { status: 'running', error: undefined });
      this.reported.delete(step);
    }
    const status = this.reported.has(step) ? undefined : inferStatus(step, event);
    if (!status || (event.type === 'step' && !this.isLatest(`step ${id}`, event))) return;
    // Nothing starts before what it needs has ended, even where the log doesn't say when that was.
    if (step.status === 'pending' && status !== 'skipped')
      for (const needed of step.needs.map((other) => this.steps.get(other)))
        if (needed?.status === 'running' && !this.reported.has(needed)) needed.status = 'completed';
    step.status = status;
    if (event.type === 'step') step.error = errorOf(event) ?? step.error;
  }

  private report(step: FoldedStep, { status, error, waitsFor, items }: ProgressData): void {
    Object.assign(step, { status, error, waitsFor, items });
    if (activeStatuses.includes(status)) this.reported.add(step);
    else this.reported.delete(step);
  }

  private endItem(id: string, item?: number, requestId?: string): void {
    if (item !== undefined) this.endedItems.set(id, (this.endedItems.get(id) ?? new Map()).set(item, requestId));
  }

  private failItem(step: FoldedStep, event: TaskEvent<'step'>): void {
    const { item = 0, status } = event.data;
    this.endItem(step.id, item);
    step.error ??= errorOf(event);
    const failed = step.failedItems ?? [];
    if (status === 'failed' && failed.length < failedItemsShown && !failed.includes(item))
      step.failedItems = [...failed, item];
  }
}

function isAboutWait(event: TaskEvent): event is WaitEvent {
  return event.type.startsWith('wait');
}

function byTime(a: Moment, b: Moment): number {
  return a.at === b.at ? (a.serial ?? 0) - (b.serial ?? 0) : a.at < b.at ? -1 : 1;
}

function errorOf({ data: { code, error = '' } }: TaskEvent<'step'>): Reason | undefined {
  return code === undefined ? undefined : { code, message: error };
}

function hasSucceeded({ outcome = '', error }: CallData): boolean {
  return !error && (outcome.startsWith('ok') || outcome.startsWith('happened'));
}

function inferStatus({ kind, forEach, checked, status }: FoldedStep, event: TaskEvent): StepStatus | undefined {
  // An event without a serial is from an earlier release, which reported no waits by `progress`.
  if (event.type === 'step')
    return kind === 'wait' && event.data.status === 'running' && !event.serial ? 'waiting' : event.data.status;
  if (event.data?.effect === 'undo')
    return event.type === 'tool_result' && !event.data.error ? 'compensated' : undefined;
  if (status === 'failed' || status === 'skipped') return undefined;
  switch (event.type) {
    case 'tool_call':
      return 'running';
    case 'tool_result':
    case 'tool_outcome':
      if (event.data.outcome === 'pending') return status === 'completed' ? undefined : 'waiting';
      // A tool step's call is all that the log has of its completion.
      if (kind === 'tool' && !forEach && !checked && hasSucceeded(event.data)) return 'completed';
      return status === 'waiting' && event.type === 'tool_result' ? 'running' : undefined;
    case 'waiting':
      return event.serial ? undefined : event.data.kind === 'unknown_outcome' ? 'unknown' : 'waiting';
    case 'approved':
    case 'rejected':
    case 'answered':
    case 'resolved':
      return event.serial ? undefined : 'running';
    default:
      return undefined;
  }
}
