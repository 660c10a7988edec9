// Once the history is long, running activities get time to finish, and the state is copied into a new run.
import type { HistorySize } from '../machine.js';
import { isRecordingResult } from '../state.js';
import { mayCarry } from './archiving.js';
import { ownerOf, type Task } from './task.js';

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
