// Builds the parts of activities' inputs that come from the task's state.

import type { ForTask } from '../core/contracts/common.js';
import type { Progress } from '../core/contracts/model-activities.js';
import { backgroundOf } from '../core/decisions/activity-inputs.js';
import { hasSent } from '../core/state.js';
import { liveStatuses } from '../core/status.js';
import type { Task } from './task.js';

const carriedValueChars = 64_000;

/** Moves results to the store where together they would weigh on a payload. */
export async function archiveValues(task: Task): Promise<void> {
  const values = { ...task.state.values };
  if (JSON.stringify(values).length <= carriedValueChars) return;
  const archive = await task.runNow('archiveValues', { values }, { summary: 'Store results' });
  task.state.archives = [archive, ...task.state.archives];
  for (const key of Object.keys(values)) delete task.state.values[key];
}

export async function progressOf(task: Task): Promise<Omit<Progress, keyof ForTask>> {
  if (!task.continuingAsNew) await archiveValues(task);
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
