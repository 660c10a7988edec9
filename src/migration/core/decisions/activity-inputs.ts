// The parts of activities' inputs that come from the task's state.

import type { TaskSnapshot } from '../../../core/contracts/activities.js';
import { type ForStep, type ForTask, resultKey, type Scope } from '../../../core/contracts/common.js';
import type { Background, Progress } from '../../../core/contracts/model-activities.js';
import type { Step } from '../../../core/plans/plan.js';
import { dependenciesOf } from '../../../core/plans/references.js';
import { droppedTools, hasReadUntrusted, hasSent } from '../state.js';
import { liveStatuses } from '../status.js';
import type { Work } from '../work.js';
import type { TaskMachine } from './task-machine.js';

export function scopeOf({ state }: TaskMachine, keys: string[]): Scope {
  const values: Scope['values'] = {};
  for (const key of keys) if (state.values[key]) values[key] = state.values[key];
  const archived = state.archives.length > 0 && keys.some((key) => !values[key]);
  return archived ? { values, archives: state.archives } : { values };
}

export function stepInput<S extends Step>(task: TaskMachine, { stepId, item }: Work): Omit<ForStep<S>, keyof ForTask> {
  const step = task.schedule.record(stepId).step as S;
  return {
    step,
    item,
    scope: scopeOf(
      task,
      dependenciesOf(step).map((id) => resultKey(id)),
    ),
  };
}

export function backgroundOf({ state }: TaskMachine): Background {
  return { brief: state.brief, answers: state.answers, droppedTools: droppedTools(state) };
}

export function currentProgress(task: TaskMachine): Omit<Progress, keyof ForTask> {
  const { state } = task;
  const statusOfStep = liveStatuses(state);
  return {
    steps: state.steps.map((record) => ({
      step: record.step,
      // While a plan is revised, an open step is held where it waited, even if its verdict has come since.
      status: state.phase === 'planning' && record.status === 'running' ? 'waiting' : statusOfStep(record),
      error: record.error,
      replaced: record.replaced,
      seen: record.seen,
      failedItems: record.failedItems,
      sent: hasSent(state, record) || undefined,
    })),
    goals: state.plan?.goals,
    output: state.plan?.output,
    scope: { values: { ...state.values }, archives: state.archives },
    background: backgroundOf(task),
    deviations: state.deviations,
  };
}

/** What a rerun needs of a task that could not record its ending. */
export function snapshotOf(task: TaskMachine): TaskSnapshot & Partial<ForTask> {
  const { state } = task;
  const { steps, goals, output, scope } = currentProgress(task);
  const needsAnswer = state.plan?.needsAnswer ?? false;
  return { task: state.begun?.task, steps, goals, output, scope, needsAnswer, untrusted: hasReadUntrusted(state) };
}
