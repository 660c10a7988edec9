// Builds the parts of activities' inputs that come from the task's state.

import type { ForStep, ForTask } from '../core/contracts/common.js';
import type { Background, Progress } from '../core/contracts/judgement.js';
import { resultKey, type Scope } from '../core/contracts/values.js';
import type { Step } from '../core/plan.js';
import { dependenciesOf } from '../core/references.js';
import { droppedTools, hasSent } from '../core/state.js';
import { liveStatuses } from '../core/status.js';
import type { Work } from '../core/work.js';
import type { Task } from './task.js';

const carriedValueChars = 64_000;

export function scopeOf({ state }: Task, keys: string[]): Scope {
  const values: Scope['values'] = {};
  for (const key of keys) if (state.values[key]) values[key] = state.values[key];
  const archived = state.archives.length > 0 && keys.some((key) => !values[key]);
  return archived ? { values, archives: state.archives } : { values };
}

export function stepInput<S extends Step>(task: Task, { stepId, item }: Work): Omit<ForStep<S>, keyof ForTask> {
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

export function backgroundOf({ state }: Task): Background {
  return { brief: state.brief, answers: state.answers, droppedTools: droppedTools(state) };
}

/** Moves results to the store where together they would weigh on a payload. */
export async function archiveValues(task: Task): Promise<void> {
  const values = { ...task.state.values };
  if (JSON.stringify(values).length <= carriedValueChars) return;
  const archive = await task.activity('archiveValues', { values }, { summary: 'Store results' });
  task.state.archives = [archive, ...task.state.archives];
  for (const key of Object.keys(values)) delete task.state.values[key];
}

export async function progressOf(task: Task): Promise<Omit<Progress, keyof ForTask>> {
  if (!task.draining) await archiveValues(task);
  const { state } = task;
  const statusOfStep = liveStatuses(state);
  return {
    steps: state.steps.map((record) => ({
      step: record.step,
      status: statusOfStep(record),
      error: record.error,
      replaced: record.replaced,
      sent: hasSent(state, record) || undefined,
    })),
    goals: state.plan?.goals,
    output: state.plan?.output,
    scope: { values: { ...state.values }, archives: state.archives },
    background: backgroundOf(task),
    deviations: state.deviations,
  };
}
