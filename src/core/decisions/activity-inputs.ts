// The parts of activities' inputs that come from the task's state.

import type { TaskSnapshot } from '../contracts/activities.js';
import { type ForStep, type ForTask, resultKey, type Scope } from '../contracts/common.js';
import type { Background, Progress } from '../contracts/model-activities.js';
import { droppedTools, hasSent, taintOfTask } from '../machine/state.js';
import { liveStatuses } from '../machine/status.js';
import type { Work } from '../machine/work.js';
import type { Step } from '../plans/plan.js';
import { dependenciesOf } from '../plans/references.js';
import { hasUntrustedContent, type Taint } from '../plans/taint.js';
import type { TaskMachine } from './task-machine.js';

export function scopeOf({ state }: TaskMachine, keys: string[]): Scope {
  const values: Scope['values'] = {};
  for (const key of keys) if (state.values[key]) values[key] = state.values[key];
  const archived = state.archives.length > 0 && keys.some((key) => !values[key]);
  return archived ? { values, archives: state.archives } : { values };
}

export function stepInput<S extends Step>(
  task: TaskMachine,
  { stepId, item }: Work,
  others: string[] = [],
): Omit<ForStep<S>, keyof ForTask> {
  const { step, firstItem } = task.schedule.record(stepId);
  const keys = [...dependenciesOf(step), ...others].map((id) => resultKey(id));
  return { step: step as S, item, scope: { ...scopeOf(task, keys), ...(firstItem && { firstItem }) } };
}

export function backgroundOf({ state }: TaskMachine): Background {
  return { brief: state.brief, answers: state.answers, droppedTools: droppedTools(state), now: state.now };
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
      rounds: 'steps' in record.step ? record.items?.done : undefined,
    })),
    goals: state.plan?.goals,
    output: state.plan?.output,
    scope: { values: { ...state.values }, archives: state.archives },
    background: backgroundOf(task),
    deviations: state.deviations,
  };
}

/** What a rerun needs of a task that could not record its ending. */
export function snapshotOf(
  { state }: TaskMachine,
  { steps, goals, output, scope }: Omit<Progress, keyof ForTask>,
): TaskSnapshot {
  const needsAnswer = state.plan?.needsAnswer ?? false;
  const tainted = state.steps.flatMap(({ step, taint }): [string, Taint][] => (taint ? [[step.id, taint]] : []));
  const taint = { plan: state.planTaint, steps: tainted };
  const untrusted = hasUntrustedContent(taintOfTask(state));
  return { steps, goals, output, scope, needsAnswer, untrusted, taint, byModel: state.plan?.byModel ?? false };
}
