import { type ActivityOptions, CancellationScope, condition, workflowInfo } from '@temporalio/workflow';
import type { Profile } from '../core/contracts/activities.js';
import type { ToolPolicy } from '../core/contracts/calls.js';
import type { Ending, ForTask, LogEntry } from '../core/contracts/common.js';
import type { Reason } from '../core/errors.js';
import { clip } from '../core/json.js';
import { canMove } from '../core/lifecycle.js';
import type { Limits } from '../core/limits.js';
import { Schedule } from '../core/schedule.js';
import { keepLatest, type State } from '../core/state.js';
import type { TaskState } from '../core/task.js';
import type { Work } from '../core/work.js';
import { type ActivityName, type InputOf, type ResultOf, runActivity } from './activities.js';

type Input<Name extends ActivityName> = Omit<InputOf<Name>, keyof ForTask>;

export interface ActOptions extends ActivityOptions {
  /** A failure elsewhere in the task lets it finish. */
  write?: boolean;
  /** Lets the caller cancel it. */
  scope?: CancellationScope;
}

/** Where code waits that must not go on in this run. What it knew is in the state. */
export function never(): Promise<never> {
  return new Promise(() => {});
}

/**
 * One run of a task's workflow: the state, and the gates through which everything that acts on it must pass.
 * Code that waits at a gate is left behind by continue-as-new and is started again from the state, so it must
 * write what it learns into the state before it next waits.
 */
export class Task {
  readonly id = workflowInfo().workflowId;
  schedule!: Schedule;
  /** Activities and signals under way. Continue-as-new and the end wait for none to be left. */
  busy = 0;
  draining = false;
  /** The result is being put together, so this run is the last. */
  closing = false;
  cancelled = false;
  /** The executing loop has yet to look at a change. */
  changed = false;
  toolCallsRunning = 0;
  /** Slots that were granted to nobody who still wants them. */
  readonly straySlots: { ticket: string; resource: string }[] = [];
  private policies = new Map<string, ToolPolicy>();
  private readonly running = new Map<CancellationScope, boolean>();

  constructor(readonly state: State) {
    this.reschedule();
  }

  get profile(): Profile {
    return this.begun.profile;
  }

  get limits(): Limits {
    return this.profile.limits;
  }

  get begun(): NonNullable<State['begun']> {
    if (!this.state.begun) throw new Error('The task has not begun.');
    return this.state.begun;
  }

  get path(): string {
    return this.state.lineage?.path ?? '';
  }

  get interactive(): boolean {
    return this.state.request.interactive !== false;
  }

  /** The executing loop has looked at every change, so what the state shows is no passing moment. */
  get isSettled(): boolean {
    return !this.changed || this.state.phase !== 'executing' || !this.mayAct();
  }

  policy(tool: string): ToolPolicy {
    return this.policies.get(tool) ?? {};
  }

  reschedule(): void {
    this.policies = new Map(this.state.begun?.profile.tools);
    this.schedule = new Schedule(this.state.steps, (tool) => this.policy(tool).write === true);
    this.changed = true;
  }

  serial(): number {
    return ++this.state.counts.serial;
  }

  /** Whether the work may act now. While the plan is revised it may not, since it may be taken away. */
  mayAct(work?: Work): boolean {
    const { ending, paused, phase, works } = this.state;
    return !ending && !paused && !this.draining && (!work || (phase === 'executing' && works.includes(work)));
  }

  /** Checks again after waking, because another waiter that woke first may have changed things. */
  async until(ready: () => boolean): Promise<void> {
    while (!ready()) await condition(ready);
  }

  /** Runs an activity that moves the task on. It is cancelled if the task ends first, and then never returns. */
  async act<Name extends ActivityName>(
    name: Name,
    input: Input<Name>,
    options: ActOptions = {},
  ): Promise<ResultOf<Name>> {
    while (!this.mayAct()) await condition(() => this.mayAct());
    const { write = false, scope = new CancellationScope(), ...rest } = options;
    this.running.set(scope, write);
    try {
      return await scope.run(() => this.activity(name, input, rest));
    } catch (error) {
      if (!this.state.ending) throw error;
    } finally {
      this.running.delete(scope);
    }
    return never();
  }

  /** Runs an activity that must run even while the task is paused or ending. */
  async chore<Name extends ActivityName>(
    name: Name,
    input: Input<Name>,
    options?: ActivityOptions,
  ): Promise<ResultOf<Name>> {
    return this.draining ? never() : this.activity(name, input, options);
  }

  /** Counts a signal or a child's start as under way. */
  async track<T>(action: () => Promise<T>): Promise<T> {
    this.busy += 1;
    try {
      return await action();
    } finally {
      this.busy -= 1;
    }
  }

  /** Passes no gate. Log entries ride along, which saves an activity for each. */
  async activity<Name extends ActivityName>(
    name: Name,
    input: Input<Name>,
    options?: ActivityOptions,
  ): Promise<ResultOf<Name>> {
    const { begun, outbox } = this.state;
    const entries = begun && !options?.taskQueue ? outbox.splice(0, 100) : [];
    const whole = { task: begun?.task, ...input, ...(entries.length > 0 && { entries }) };
    try {
      return await this.track(() => runActivity(name, whole as InputOf<Name>, options));
    } catch (error) {
      // They may not have been logged. The store takes each only once.
      if (name !== 'recordEvents') outbox.unshift(...entries);
      throw error;
    }
  }

  log(type: string, message: string, details: Pick<LogEntry, 'stepId' | 'data'> = {}): void {
    const key = `${workflowInfo().runId}:${this.serial()}`;
    this.state.outbox.push({ key, at: Date.now(), type, message: clip(message, 2_000), ...details });
  }

  /** Logs, and also keeps the entry in the record that `status` shows. */
  note(type: string, message: string, details?: Pick<LogEntry, 'stepId' | 'data'>): void {
    keepLatest(this.state.record, { at: new Date().toISOString(), type, message: clip(message, 1_000) }, 50);
    this.log(type, message, details);
  }

  move(to: TaskState, cause: string): void {
    const from = this.state.lifecycle;
    if (from === to) return;
    if (!canMove(from, to)) throw new Error(`A task cannot move from ${from} to ${to}.`);
    this.state.lifecycle = to;
    this.note('state', `${to}: ${cause}`, { data: { from, to } });
  }

  enter(phase: State['phase'], cause: string): void {
    this.state.phase = phase;
    this.move(phase, cause);
  }

  /** Decides how the task ends. The first decision stands, though an abort can still interrupt or keep its writes. */
  end(ending: Ending, { rollback = true, interrupts = false } = {}): void {
    this.state.ending ??= { ...ending, rollback: ending.status !== 'done', interrupts };
    this.state.ending.rollback &&= rollback;
    this.state.ending.interrupts ||= interrupts;
    for (const [scope, write] of this.running) if (interrupts || !write) scope.cancel();
  }

  fail(reason: Reason): void {
    if (this.state.ending) return;
    // Only the answer is left to write in this phase, and the work that it reports stands.
    this.end({ status: 'failed', reason }, { rollback: this.state.phase !== 'finalizing' });
  }

  abort(message: string, rollback = true): void {
    this.end({ status: 'aborted', reason: { code: 'aborted', message } }, { rollback, interrupts: true });
  }

  /** Counts one instruction step, repair or replan. Returns why not where none is left. */
  spendIteration(purpose: string): Reason | undefined {
    const { counts } = this.state;
    if (counts.iterations >= this.limits.maxIterations) {
      const message = `The task has used its ${this.limits.maxIterations} iterations and cannot ${purpose}. Raise limits.maxIterations to allow more.`;
      return { code: 'max_iterations', message };
    }
    counts.iterations += 1;
    return undefined;
  }
}
