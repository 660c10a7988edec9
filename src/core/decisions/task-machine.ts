import type { Profile } from '../contracts/activities.js';
import type { ToolPolicy } from '../contracts/calls.js';
import type { Ending, LogEntry } from '../contracts/common.js';
import { isModelFailure, type Reason } from '../errors.js';
import { type EventData, type EventType, recordedTypes } from '../events.js';
import { clip } from '../json.js';
import type { Limits } from '../limits.js';
import { Schedule } from '../machine/schedule.js';
import { isModelsWork, isSatisfied, keepLatest, type State, type StepRecord } from '../machine/state.js';
import { recordShown } from '../machine/status.js';
import type { InstructionStep } from '../plans/plan.js';
import { canMove, type TaskState } from '../task.js';
import { hasOnlyRunOut } from './rollback.js';

type LogDetails<Type extends EventType> = { stepId?: string; data?: EventData[Type] };

/** A task's state, and the changes to it that the other files of this folder are made of. Nothing here waits. */
export class TaskMachine {
  schedule!: Schedule;
  /** The state has changed in a way that may give an earlier rule something to do. */
  changed = false;
  private policies = new Map<string, ToolPolicy>();

  constructor(readonly state: State) {
    this.reschedule();
  }

  get id(): string {
    return this.state.run.workflowId;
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

  now(): number {
    return this.state.now;
  }

  policy(tool: string): ToolPolicy {
    return this.policies.get(tool) ?? {};
  }

  setPolicy(tool: string, policy: ToolPolicy): void {
    this.profile.tools = [...this.policies.set(tool, policy)];
    this.reschedule();
  }

  reschedule(): void {
    this.policies = new Map(this.state.begun?.profile.tools);
    this.schedule = new Schedule(this.state.steps, (tool) => this.policy(tool).write === true);
    this.changed = true;
  }

  addMarks(marks: string[]): void {
    this.state.marks = [...(this.state.marks ?? []), ...marks];
  }

  noteUnrehearsed(stepId: string): void {
    this.schedule.record(stepId).isUnrehearsed = true;
    this.state.hasUnrehearsed = true;
  }

  nextSerial(): number {
    return ++this.state.counts.serial;
  }

  /** The task is neither paused nor ending. */
  get isActive(): boolean {
    return !this.state.ending && !this.state.paused;
  }

  /** Queues an entry for the task's log. The next activity takes it to the store. */
  log<Type extends EventType>(type: Type, message: string, details: LogDetails<Type> = {}): void {
    const { state } = this;
    const serial = this.nextSerial();
    // A local activity may have logged an entry under this serial, in a workflow task that then failed and went otherwise.
    const key = `${state.run.runId}:${serial}:${message.slice(0, 30)}`;
    state.outbox.push({ key, at: this.now(), serial, type, message: clip(message, 2_000), ...details } as LogEntry);
    if (recordedTypes.includes(type))
      keepLatest(
        state.record,
        { at: new Date(this.now()).toISOString(), type, message: clip(message, 1_000) },
        recordShown,
      );
    if (recordedTypes.includes(type) || type.startsWith('wait')) state.logged.serial = serial;
  }

  moveTo(to: TaskState, cause: string): void {
    const from = this.state.lifecycle;
    if (from === to) return;
    if (!canMove(from, to)) throw new Error(`A task cannot move from ${from} to ${to}.`);
    this.state.lifecycle = to;
    this.log('state', `${to}: ${cause}`, { data: { from, to } });
  }

  enterPhase(phase: State['phase'], cause: string): void {
    this.state.phase = phase;
    this.changed = true;
    if (!this.state.paused || this.state.lifecycle !== 'paused') this.moveTo(phase, cause);
  }

  /** Decides how the task ends. The first decision stands, though a later abort can still interrupt or keep writes. */
  end(ending: Ending, { rollback = true, interrupts = false } = {}): void {
    this.state.ending ??= { ...ending, rollback: ending.status !== 'done', interrupts };
    this.state.ending.rollback &&= rollback;
    this.state.ending.interrupts ||= interrupts;
    this.changed = true;
  }

  fail(cause: Reason): void {
    if (this.state.ending) return;
    // A write stops retrying at the deadline, and its failure may arrive before the deadline's timer.
    const deadline = this.state.begun?.profile.deadline ?? Number.POSITIVE_INFINITY;
    const reason = cause.code === 'tool_failed' && this.now() >= deadline ? deadlinePassed(deadline) : cause;
    // When only the answer is left to write, the work is done and must not be undone.
    const isWorkDone = this.state.phase === 'finalizing' || this.onlyModelFailed(reason);
    const hasRunOut = isModelsWork(this.state) && hasOnlyRunOut(this.state, reason.code);
    const keepsWrites = isWorkDone ? 'kept' : hasRunOut ? 'ran_out' : undefined;
    // A restored store could undo only the earlier writes, and would leave the later ones that rest on them.
    this.end({ status: 'failed', reason }, { rollback: !keepsWrites && reason.code !== 'store_restored' });
    if (keepsWrites) Object.assign(this.state.ending ?? {}, { keepsWrites });
  }

  /** A model could not be reached or understood, and no step is left that could have written. */
  private onlyModelFailed({ code }: Reason): boolean {
    const { steps, plan } = this.state;
    const isAnswerRefused = code === 'check_failed' && plan?.origin === 'mode';
    const mayWrite = (record: StepRecord): boolean => {
      const { step, status, replaced } = record;
      if (replaced || isSatisfied(record)) return false;
      const lane = this.schedule.lane(step.id);
      if (lane !== 'instruction') return lane === 'write' || lane === 'agent';
      return status !== 'failed' && ((step as InstructionStep).tools?.some((tool) => this.policy(tool).write) ?? true);
    };
    return plan !== undefined && (isModelFailure(code) || isAnswerRefused) && !steps.some(mayWrite);
  }

  abort(message: string, rollback = true): void {
    this.end({ status: 'aborted', reason: { code: 'aborted', message } }, { rollback, interrupts: true });
  }

  /** Counts one instruction step, repair or replan against `maxIterations`. Returns the failure if none is left. */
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

export function deadlinePassed(deadline: number): Reason {
  const time = new Date(deadline).toISOString();
  return {
    code: 'deadline',
    message: `The task's deadline passed at ${time}. Raise limits.deadline to allow more time.`,
  };
}
