import { setTimeout as sleep } from 'node:timers/promises';
import type { Task } from '../../client/index.js';
import { hasCode } from '../../core/errors.js';
import type { TaskResult, TaskStatus } from '../../core/task.js';
import { unknownTask } from './caller-tasks.js';

type ResultOrStatus = { result: TaskResult } | { status: TaskStatus };

interface FollowOptions {
  /** The time at which to give up, in milliseconds since 1970. The task is looked at once, whatever it is. */
  until: number;
  signal: AbortSignal;
  onStatus?(status: TaskStatus): void;
}

/** Temporal Cloud bills each query, so the delay between them grows. The end of a task is still noticed at once. */
const firstDelay = 200;
const longestDelay = 2_000;

/** Follows a task until it ends, until it needs a person, or until the time is up. */
export async function follow(task: Task, { until, signal, onStatus }: FollowOptions): Promise<ResultOrStatus> {
  const finished = new AbortController();
  const stop = AbortSignal.any([signal, finished.signal]);
  // The status already warns of a missing worker.
  const ended = task.result({ signal: stop, onWarning: () => {} }).then((result) => ({ result }));
  try {
    for (let delay = firstDelay; ; delay = Math.min(1.5 * delay, longestDelay)) {
      const latest = await Promise.race([ended, task.status().then((status) => ({ status }))]);
      if ('result' in latest) return latest;
      if (['done', 'failed', 'aborted'].includes(latest.status.state)) return await ended;
      onStatus?.(latest.status);
      if (needsPerson(latest.status) || Date.now() >= until) return latest;
      const early = await Promise.race([
        ended,
        sleep(Math.min(delay, until - Date.now()), undefined, { signal: stop }),
      ]);
      if (early) return early;
    }
  } catch (error) {
    throw hasCode(error, 'unknown_task') ? unknownTask(task.id) : error;
  } finally {
    finished.abort();
  }
}

function needsPerson({ state, waitingFor }: TaskStatus): boolean {
  const isBlocked = state === 'paused' || (state === 'waiting_input' && waitingFor.length > 0);
  return isBlocked || waitingFor.some(({ kind }) => kind === 'question');
}
