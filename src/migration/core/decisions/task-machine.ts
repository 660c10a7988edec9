import type { Profile } from '../../../core/contracts/activities.js';
import type { ToolPolicy } from '../../../core/contracts/calls.js';
import type { Ending, LogEntry } from '../../../core/contracts/common.js';
import { isModelFailure, type Reason } from '../../../core/errors.js';
import type { EventType } from '../../../core/events.js';
import { clip } from '../../../core/json.js';
import type { Limits } from '../../../core/limits.js';
import type { InstructionStep } from '../../../core/plans/plan.js';
import type { TaskState } from '../../../core/task.js';
import { canMove } from '../lifecycle.js';
import { type Patch, patchMarker } from '../patches.js';
import { Schedule } from '../schedule.js';
import { isSatisfied, keepLatest, type State, type StepRecord } from '../state.js';
import type { Work } from '../work.js';

/** What the rules need to know of the workflow run that they are part of. */
export interface Run {
  workflowId: string;
  runId: string;
  now(): number;
  patched(marker: string): boolean;
}

type LogDetails = { stepId?: string; data?: object };

/** A task's state, and the changes to it that the other files of this folder are made of. Nothing here waits. */
export class TaskMachine {
  schedule!: Schedule;
  /** The state has changed since the scheduler last looked at it. */
  changed = false;
  private policies = new Map<string, ToolPolicy>();

  constructor(
    readonly state: State,
    private readonly run: Run,
  ) {
    this.reschedule();
  }

  get id(): string {
    return this.run.workflowId;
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
    return this.run.now();
  }

  /** False while a history of 0.1.0 replays. The argument only says which change the caller is part of. */
  patched(_change: Patch): boolean {
    return this.run.patched(patchMarker);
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

  nextSerial(): number {
    return ++this.state.counts.serial;
  }

  /** Whether new activities may start. A step's may not while the plan is revised, since it may be withdrawn. */
  mayRun(work?: Work): boolean {
    const { ending, paused, phase, works } = this.state;
    return !ending && !paused && (!work || (phase === 'executing' && works.includes(work)));
  }

  /** Queues an entry for the task's log. The next activity takes it to the store. */
  log(type: EventType, message: string, details: LogDetails = {}): void {
    // A local activity may have logged an entry under this serial, in a workflow task that then failed and went otherwise.
    const key = `${this.run.runId}:${this.nextSerial()}:${message.slice(0, 30)}`;
    this.state.outbox.push({ key, at: this.now(), type, message: clip(message, 2_000), ...details } as LogEntry);
  }

  /** Logs an entry, and also keeps it in the `record` that `status()` shows. */
  record(type: EventType, message: string, details?: LogDetails): void {
    keepLatest(this.state.record, { at: new Date(this.now()).toISOString(), type, message: clip(message, 1_000) }, 50);
    this.log(type, message, details);
  }

  moveTo(to: TaskState, cause: string): void {
    const from = this.state.lifecycle;
    if (from === to) return;
    if (!canMove(from, to)) throw new Error(`A task cannot move from ${from} to ${to}.`);
    this.state.lifecycle = to;
    this.record('state', `${to}: ${cause}`, { data: { from, to } });
  }

  enterPhase(phase: State['phase'], cause: string): void {
    this.state.phase = phase;
    this.moveTo(phase, cause);
  }

  /** Decides how the task ends. The first decision stands, though a later abort can still interrupt or keep writes. */
  end(ending: Ending, { rollback = true, interrupts = false } = {}): void {
    this.state.ending ??= { ...ending, rollback: ending.status !== 'done', interrupts };
    this.state.ending.rollback &&= rollback;
    this.state.ending.interrupts ||= interrupts;
  }

  fail(cause: Reason): void {
    if (this.state.ending) return;
    // A write stops retrying at the deadline, and its failure may arrive before the deadline's timer.
    const deadline = this.state.begun?.profile.deadline ?? Number.POSITIVE_INFINITY;
    const reason = cause.code === 'tool_failed' && this.now() >= deadline ? deadlinePassed(deadline) : cause;
    // When only the answer is left to write, the work is done and must not be undone.
    const keepsWrites =
      this.state.phase === 'finalizing' || (this.onlyModelFailed(reason) && this.patched('keptWrites'));
    this.end({ status: 'failed', reason }, { rollback: !keepsWrites });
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
