// Builds the parts of activities' inputs that come from the task's state.

import type { ForTask, Scope } from '../../core/contracts/common.js';
import type { Progress } from '../../core/contracts/model-activities.js';
import { currentProgress, scopeOf } from '../core/decisions/activity-inputs.js';
import type { Task } from './task.js';

const carriedValueChars = 64_000;
/** At up to three bytes a character, this fits a payload. */
const archiveChars = 500_000;

/** Moves results to the store once together they would make a payload large. */
export async function archiveValues(task: Task): Promise<void> {
  while (JSON.stringify(task.state.values).length > carriedValueChars) {
    const values = nextArchive(task);
    const archive = await task.runNow('archiveValues', { values }, { summary: 'Store results' });
    task.state.archives = [archive, ...task.state.archives];
    for (const key of Object.keys(values)) delete task.state.values[key];
    if (JSON.stringify(task.state.values).length <= carriedValueChars || !task.patched('boundedPayloads')) return;
  }
}

function nextArchive(task: Task): Scope['values'] {
  const entries = Object.entries(task.state.values);
  let chars = 0;
  const fitting = entries.filter((entry, index) => {
    chars += JSON.stringify(entry).length;
    return index === 0 || chars <= archiveChars;
  });
  return Object.fromEntries(fitting.length < entries.length && task.patched('boundedPayloads') ? fitting : entries);
}

/** Whether the results that a step needs would make each of its activities' inputs large. */
export function needsArchiving(task: Task, keys: string[]): boolean {
  return JSON.stringify(scopeOf(task, keys).values).length > carriedValueChars && task.patched('boundedPayloads');
}

/** As `archiveValues`, for many steps at once, which share one activity. */
export function archiveOnce(task: Task): Promise<void> {
  task.archiving ??= archiveValues(task).finally(() => {
    task.archiving = undefined;
  });
  return task.archiving;
}

export async function progressOf(task: Task): Promise<Omit<Progress, keyof ForTask>> {
  if (!task.continuingAsNew) await archiveValues(task);
  return currentProgress(task);
}
