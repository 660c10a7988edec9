// Moves results to the store once together they would make a payload large.
import type { ForTask } from '../contracts/common.js';
import type { Progress } from '../contracts/model-activities.js';
import type { Scope } from '../contracts/values.js';
import { currentProgress, scopeOf } from '../decisions/activity-inputs.js';
import { activityJob, type Task } from './task.js';

const carriedValueChars = 64_000;
/** At up to three bytes a character, this fits a payload. */
const archiveChars = 500_000;
const owner = 'archive';

const archive = activityJob<'archiveValues', string[]>('archiveValues', {
  done({ state }, ref, keys) {
    state.archives = [ref, ...state.archives];
    for (const key of keys) delete state.values[key];
  },
  failed(task, reason) {
    task.state.cannotArchive = true;
    task.fail(reason);
  },
});

export const archivingJobs = [archive];

/** Whether these results, by default all, are small enough to be sent. If they aren't, they are being archived. */
export function mayCarry(task: Task, keys?: string[]): boolean {
  const { state } = task;
  if (state.cannotArchive || keys?.length === 0) return true;
  if (task.isBusy(owner) && !keys) return false;
  if (JSON.stringify(keys ? scopeOf(task, keys).values : state.values).length <= carriedValueChars) return true;
  if (task.isBusy(owner)) return false;
  const values = nextArchive(state.values);
  task.run(owner, archive, { values }, { summary: 'Store results', about: Object.keys(values) });
  return false;
}

function nextArchive(values: Scope['values']): Scope['values'] {
  let chars = 0;
  const fitting = Object.entries(values).filter((entry, index) => {
    chars += JSON.stringify(entry).length;
    return index === 0 || chars <= archiveChars;
  });
  return Object.fromEntries(fitting);
}

/** Nothing while results are being archived. */
export function progressOf(task: Task): Omit<Progress, keyof ForTask> | undefined {
  return mayCarry(task) ? currentProgress(task) : undefined;
}
