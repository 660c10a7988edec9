// Runs a state machine on Temporal. Handlers, results and timers only put events into the mailbox, and one loop takes
// them out and carries out what the machine orders. Nothing here decides anything.
import {
  ApplicationFailure,
  CancellationScope,
  ChildWorkflowCancellationType,
  condition,
  defineSignal,
  getExternalWorkflowHandle,
  makeContinueAsNewFunc,
  ParentClosePolicy,
  setDefaultSignalHandler,
  setHandler,
  sleep,
  startChild,
  TemporalFailure,
  upsertMemo,
  upsertSearchAttributes,
  workflowInfo,
} from '@temporalio/workflow';
import type { Reason } from '../core/errors.js';
import type { ActivityCommand, ChildCommand, Event, HistorySize, Machine } from '../core/machine/machine.js';
import { Mailbox, type Order } from '../core/machine/mailbox.js';
import { workflowTaskTimeout } from '../core/names.js';
import type { TaskResult } from '../core/task.js';
import { failureEvent, startActivity } from './activities.js';
import { readClock } from './sdk/clock.js';
import { answerUpdatesLast, watchForReset } from './sdk/internals.js';

/** The real time, for what a replay doesn't compare: a validator, a query, and the length of a timer. */
export function realTime(): number {
  return Math.max(Date.now(), workflowInfo().unsafe.now());
}

export function refusalFailure({ code, message }: Reason): ApplicationFailure {
  return ApplicationFailure.nonRetryable(message, code);
}

/** Temporal ends a workflow at 51,200 events or 50 MiB. */
function historySize(): HistorySize {
  const { continueAsNewSuggested, historyLength, historySize: bytes } = workflowInfo();
  if (!continueAsNewSuggested) return 'short';
  return historyLength > 40_000 || bytes > 40_000_000 ? 'full' : 'long';
}

/** Returns once all promises that this group of events has settled have put their events in. */
function endOfGroup(): Promise<void> {
  // The SDK checks a condition at once, and next when no other code can run.
  let checks = 0;
  return condition(() => ++checks > 1);
}

export class Driver<State> {
  readonly mailbox: Mailbox<State>;
  private readonly scopes = new Map<string, CancellationScope>();
  private readonly updates = new Map<string, (refusal?: Reason) => void>();
  private readonly wasReset = watchForReset();
  private clockReadings = 0;

  constructor(machine: Machine<State>, state: State, signals: string[]) {
    this.mailbox = new Mailbox(machine, state);
    answerUpdatesLast();
    const put = (name: string, ...args: unknown[]): void => {
      if (signals.includes(name)) this.mailbox.put({ type: 'signal', name, args });
    };
    // First, so that the signals which came before the start keep their order. The Temporal UI lists the named ones.
    setDefaultSignalHandler(put);
    for (const name of signals) setHandler(defineSignal<unknown[]>(name), (...args) => put(name, ...args));
  }

  /** The handler of an update. */
  update(id: string, name: string, args: unknown[]): Promise<void> {
    this.mailbox.put({ type: 'update', id, name, args });
    return new Promise((resolve, reject) =>
      this.updates.set(id, (refusal) => (refusal ? reject(refusalFailure(refusal)) : resolve())),
    );
  }

  /** A cancellation is an event like any other, and cancels nothing by itself. */
  run(): Promise<TaskResult | undefined> {
    CancellationScope.current().cancelRequested.catch(() => this.mailbox.put({ type: 'cancel' }));
    return CancellationScope.nonCancellable(async () => {
      const { workflowId, runId, firstExecutionRunId: firstRunId, taskQueue, cronSchedule, startTime } = workflowInfo();
      const isReset = runId !== workflowInfo().originalExecutionRunId;
      const run = { workflowId, runId, firstRunId, taskQueue, cronSchedule, isReset };
      for (let orders = this.mailbox.start({ type: 'start', run, at: startTime.getTime() }); ; ) {
        for (const [index, order] of orders.entries()) {
          // An interceptor may take a few promises to pass an order on, and the next must not overtake it.
          if (index > 0) await endOfGroup();
          this.carryOut(order);
        }
        const last = this.mailbox.isOver ? orders.at(-1) : undefined;
        if (!last) await condition(() => this.hasWork());
        await endOfGroup();
        if (last?.type === 'end') return last.result;
        if (last?.type === 'continue') return makeContinueAsNewFunc({})(...last.args);
        orders = this.mailbox.drain(historySize());
      }
    });
  }

  private hasWork(): boolean {
    if (this.wasReset()) this.mailbox.put({ type: 'reset' });
    return this.mailbox.hasWork(historySize());
  }

  private carryOut(order: Order): void {
    const { mailbox } = this;
    switch (order.type) {
      case 'activity':
        return void this.runActivity(order);
      case 'cancel':
        return void this.scopes.get(order.id)?.cancel();
      case 'clock':
        return void readClock(this.clockReadings++).then(
          (at) => mailbox.putLocal({ type: 'tick', at }),
          (error) => {
            if (!(error instanceof TemporalFailure)) throw error;
            mailbox.putLocal({ type: 'tick' });
          },
        );
      case 'timer':
        return void sleep(Math.max(Math.ceil(order.due - realTime()), 1)).then(() => mailbox.put(order));
      case 'signal':
        return void this.report(
          order.id,
          getExternalWorkflowHandle(order.workflowId).signal(order.name, ...order.args),
        );
      case 'child':
        return void this.report(order.id, this.runChild(order));
      case 'publish':
        upsertMemo(order.memo);
        if (order.attributes) upsertSearchAttributes(keywords(order.attributes));
        return;
      case 'reply':
        this.updates.get(order.id)?.(order.refusal);
        this.updates.delete(order.id);
    }
  }

  /** All activities of one kind take the same number of promises to get here, which keeps their results in order. */
  private runActivity(command: ActivityCommand): void {
    const { id, local } = command;
    const scope = new CancellationScope();
    this.scopes.set(id, scope);
    const put = (event: Event): void => {
      this.scopes.delete(id);
      if (local) this.mailbox.putLocal(event);
      else this.mailbox.put(event);
    };
    void scope.run(() =>
      startActivity(command).then(
        ({ result, at, receipt }) => put({ type: 'result', id, result, at, receipt }),
        (error) => put(failureEvent(id, error)),
      ),
    );
  }

  private async runChild({
    workflowType,
    workflowId,
    args,
    summary,
    taskQueue,
    memo,
    priority,
  }: ChildCommand): Promise<void> {
    const child = await startChild(workflowType, {
      workflowId,
      args,
      taskQueue,
      memo,
      staticSummary: summary,
      priority: { priorityKey: priority },
      workflowTaskTimeout,
      parentClosePolicy: ParentClosePolicy.ABANDON,
      cancellationType: ChildWorkflowCancellationType.ABANDON,
    });
    const noteEnd = (failed: boolean) => (): void => this.mailbox.put({ type: 'child_ended', workflowId, failed });
    child.result().then(noteEnd(false), noteEnd(true));
  }

  /** Its result says whether Temporal did it. Any other error is a fault in workflow code, and fails the workflow task. */
  private report(id: string, request: Promise<void>): void {
    void request.then(
      () => this.mailbox.put({ type: 'result', id, result: true }),
      (error) => {
        if (!(error instanceof TemporalFailure)) throw error;
        this.mailbox.put({ type: 'result', id, result: false });
      },
    );
  }
}

function keywords(attributes: Record<string, string>): { key: { name: string; type: 'KEYWORD' }; value: string }[] {
  return Object.entries(attributes).map(([name, value]) => ({ key: { name, type: 'KEYWORD' }, value }));
}
