import type { TaskState } from './task.js';

const stops: TaskState[] = ['rolling_back', 'failed', 'aborted'];
const working: TaskState[] = ['planning', 'executing', 'finalizing'];

/** Every legal move. Only the client ever reports `waiting_retry`: the workflow never sees the server's retries. */
const legalMoves: Record<TaskState, TaskState[]> = {
  created: ['planning', 'failed', 'aborted'],
  planning: ['executing', 'waiting_retry', 'waiting_input', 'paused', ...stops],
  executing: ['planning', 'finalizing', 'waiting_retry', 'waiting_input', 'paused', ...stops],
  finalizing: ['done', 'planning', 'executing', 'waiting_retry', 'paused', ...stops],
  waiting_retry: [...working, 'paused', ...stops],
  waiting_input: [...working, 'paused', ...stops],
  paused: [...working, 'waiting_input', ...stops],
  rolling_back: ['failed', 'aborted'],
  done: [],
  failed: [],
  aborted: [],
};

export function canMove(from: TaskState, to: TaskState): boolean {
  return legalMoves[from].includes(to);
}

export function hasEnded(state: TaskState): boolean {
  return legalMoves[state].length === 0;
}
