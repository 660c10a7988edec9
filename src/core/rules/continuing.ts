// Once the history is long, running activities get time to finish, and the state is copied into a new run.

import type { ForTask, Scope } from '../contracts/common.js';
import type { Progress } from '../contracts/model-activities.js';
import { currentProgress, scopeOf } from '../decisions/activity-inputs.js';
import type { HistorySize } from '../machine/machine.js';
import { isRecordingResult } from '../machine/state.js';
import { activityJob, ownerOf, type Task } from './task.js';

const firstGrace = 1_000;
const maxGrace = 60_000;

export function noteHistory({ state }: Task, history: HistorySize): void {
  if (history === 'short') return;
  state.continuing ??= { isFull: false, grace: firstGrace };
  state.continuing.isFull = history === 'full';
}

export function drainIfLong(task: Task): void {
  const { continuing, flights, now } = task.state;
  if (!continuing) return;
  if (!continuing.isFull && continuing.awaited?.some((id) => flights[ownerOf(id)]?.id === id)) return;
  continuing.awaited = undefined;
  continuing.drainUntil ??= now + continuing.grace;
  if (task.isIdle || continuing.isFull || !task.hasReached(continuing.drainUntil)) return;
  const open = Object.values(flights).map(({ id }) => id);
  // One long activity must not hold up the other branches, so they go on until it has ended.
  Object.assign(continuing, { awaited: open, drainUntil: undefined, grace: Math.min(2 * continuing.grace, maxGrace) });
}

/** A command that had arrived and was not taken would be lost with the run. */
export function continueAsNew(task: Task): void {
  const { state } = task;
  if (!task.isDraining || !task.isIdle || isRecordingResult(state) || !mayCarry(task) || !task.hasSynced()) return;
  state.unrecorded = undefined;
  task.commands.push({ type: 'continue', args: [state.request, { state }] });
}

// Moves results to the store once together they would make a payload large.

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
