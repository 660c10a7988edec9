import { CancellationScope, condition, patched, workflowInfo } from '@temporalio/workflow';
import type { Ending, ForTask, LogEntry } from '../../core/contracts/common.js';
import { defaultLiveness } from '../../core/limits.js';
import { TaskMachine } from '../core/decisions/task-machine.js';
import type { Patch } from '../core/patches.js';
import type { State } from '../core/state.js';
import type { Work } from '../core/work.js';
import {
  type ActivityName,
  type InputOf,
  type ResultOf,
  resultIn,
  runActivity,
  type StartOptions,
} from './activities.js';

type Input<Name extends ActivityName> = Omit<InputOf<Name>, keyof ForTask>;

export interface RunOptions extends StartOptions {
  /** The activity is left to finish when the task fails. Only an abort cancels it. */
  write?: boolean;
  /** Lets the caller cancel the activity. */
  scope?: CancellationScope;
}

/** Stops code that has nothing left to do, since the task is ending. */
function suspendForever(): Promise<never> {
  return new Promise(() => {});
}

/**
 * One run of a task's workflow: its state machine, and the only ways to start an activity.
 * Continue-as-new drops all code that is waiting and starts it again from the state. So code must write what it has
 * learned into the state before it next waits.
 */
export class Task extends TaskMachine {
  handingOver = false;
  /** Signals and starts of children that have not ended. */
  requestsOut = 0;
  /** The log entries that running activities carry. */
  readonly entriesOut = new Set<LogEntry[]>();
  private isContinuing = false;
  /** The result is being put together, so this run is the last. */
  closing = false;
  cancelled = false;
  /** Continue-as-new is waiting for running activities, and lets signals through meanwhile. */
  signalsPass = false;
  toolCallsRunning = 0;
  /** The local calls since an ordinary activity last ended. */
  localBatch?: { calls: number; startedAt: number; ending?: Promise<unknown> };
  /** Slots that were granted to calls which no longer want them. */
  readonly unwantedSlots: { ticket: string; resource: string }[] = [];
  /** What commands still have to get into the store. */
  storing?: Promise<void>;
  archiving?: Promise<void>;
  takingEvents = false;
  private isValidating = false;
  private readonly pending = new Set<symbol>();
  private readonly cancellable = new Map<CancellationScope, { write: boolean }>();

  constructor(state: State) {
    const { workflowId, runId } = workflowInfo();
    super(state, { workflowId, runId, now: () => Date.now(), patched });
  }

  get continuingAsNew(): boolean {
    return this.isContinuing || this.handingOver;
  }

  set continuingAsNew(value: boolean) {
    this.isContinuing = value;
  }

  /** Activities and signals that have not ended. Continue-as-new and the end of the task wait for them. */
  get inFlight(): number {
    return this.pending.size;
  }

  /** The scheduler has handled every change, so the state is worth showing to others. */
  get isStable(): boolean {
    return !this.changed || this.state.phase !== 'executing' || !this.mayRun();
  }

  /** Runs an update's validator, which must record no patch marker, since a replay doesn't run it. */
  validate(check: () => void): void {
    this.isValidating = true;
    try {
      check();
    } finally {
      this.isValidating = false;
    }
  }

  override patched(change: Patch): boolean {
    return this.isValidating || super.patched(change);
  }

  override mayRun(work?: Work): boolean {
    return !this.continuingAsNew && super.mayRun(work);
  }

  override end(ending: Ending, options: { rollback?: boolean; interrupts?: boolean } = {}): void {
    super.end(ending, options);
    for (const [scope, { write }] of this.cancellable) if (options.interrupts || !write) scope.cancel();
  }

  /** Like Temporal's `condition`, but checks again after waking: a waiter that woke first may have changed things. */
  async waitFor(ready: () => boolean): Promise<void> {
    while (!ready()) await condition(ready);
  }

  /** Runs an activity once the task is not paused. If the task ends first, it is cancelled and this never returns. */
  async runWhenActive<Name extends ActivityName>(
    name: Name,
    input: Input<Name>,
    options: RunOptions = {},
  ): Promise<ResultOf<Name>> {
    while (!this.mayRun()) await condition(() => this.mayRun());
    const { write = false, scope = new CancellationScope(), ...rest } = options;
    this.cancellable.set(scope, { write });
    try {
      return await scope.run(() => this.runNow(name, input, rest));
    } catch (error) {
      if (!this.state.ending) throw error;
    } finally {
      this.cancellable.delete(scope);
    }
    return suspendForever();
  }

  /** Runs an activity even while the task is paused or ending. */
  async runAlways<Name extends ActivityName>(
    name: Name,
    input: Input<Name>,
    options?: StartOptions,
  ): Promise<ResultOf<Name>> {
    while (this.continuingAsNew) await condition(() => !this.continuingAsNew);
    return this.runNow(name, input, options);
  }

  /** Runs an activity even during continue-as-new. Also sends the pending log entries, to save an activity. */
  async runNow<Name extends ActivityName>(
    name: Name,
    input: Input<Name>,
    options?: StartOptions,
  ): Promise<ResultOf<Name>> {
    const { begun, outbox } = this.state;
    const heartbeatTimeout = begun?.profile.liveness ?? defaultLiveness;
    const entries = begun && !options?.taskQueue ? outbox.splice(0, 100) : [];
    const whole = { task: begun?.task, ...input, ...(entries.length > 0 && { entries }) };
    this.entriesOut.add(entries);
    try {
      return await this.trackInFlight(() =>
        runActivity(name, whole as InputOf<Name>, { heartbeatTimeout, ...options }),
      );
    } catch (error) {
      if (resultIn(error)) return resultIn(error) as ResultOf<Name>;
      // They may not have been logged. Sending them again is safe, since the store takes each once.
      if (name !== 'recordEvents') outbox.unshift(...entries);
      throw error;
    } finally {
      this.entriesOut.delete(entries);
      if (!options?.local) this.localBatch = undefined;
    }
  }

  /** Returns the same promise, so that no code after it runs in another order. */
  noteRequest<T>(request: Promise<T>): Promise<T> {
    const end = (): void => {
      this.requestsOut -= 1;
    };
    this.requestsOut += 1;
    request.then(end, end);
    return request;
  }

  async trackInFlight<T>(action: () => Promise<T>): Promise<T> {
    const token = Symbol();
    this.pending.add(token);
    try {
      return await action();
    } finally {
      this.pending.delete(token);
    }
  }

  /** Returns a check of whether all that is in flight now has ended. */
  watchInFlight(): () => boolean {
    const watched = [...this.pending];
    return () => !watched.some((token) => this.pending.has(token));
  }
}
