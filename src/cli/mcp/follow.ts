import type { Task } from '../../client/index.js';
import { hasCode } from '../../core/errors.js';
import { hasEnded } from '../../core/lifecycle.js';
import type { TaskResult, TaskStatus } from '../../core/task.js';
import { unknownTask } from './caller-tasks.js';

type ResultOrStatus = { result: TaskResult } | { status: TaskStatus };

interface FollowOptions {
  /** The time at which to give up, in milliseconds since 1970. The task is looked at once, whatever it is. */
  until: number;
  signal: AbortSignal;
  onStatus?(status: TaskStatus): void;
}

/** Follows a task until it ends, until it needs a person, or until the time is up. */
export async function follow(task: Task, { until, signal, onStatus }: FollowOptions): Promise<ResultOrStatus> {
  const timeUp = AbortSignal.timeout(Math.max(Math.ceil(until - Date.now()), 0));
  try {
    const parts = until > Date.now() ? task.watch({ text: false, signal: AbortSignal.any([signal, timeUp]) }) : [];
    for await (const part of parts) {
      if (part.type !== 'status' || hasEnded(part.status.state)) continue;
      onStatus?.(part.status);
      if (needsPerson(part.status)) return part;
    }
  } catch (error) {
    if (signal.aborted || !(timeUp.aborted || hasCode(error, 'unknown_task'))) throw error;
  }
  try {
    const status = await task.status();
    // The status already warns of a missing worker.
    return hasEnded(status.state) ? { result: await task.result({ signal, onWarning: () => {} }) } : { status };
  } catch (error) {
    throw hasCode(error, 'unknown_task') ? unknownTask(task.id) : error;
  }
}

function needsPerson({ state, waitingFor }: TaskStatus): boolean {
  const isBlocked = state === 'paused' || (state === 'waiting_input' && waitingFor.length > 0);
  return isBlocked || waitingFor.some(({ kind }) => kind === 'question');
}
