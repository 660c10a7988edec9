import { hasCode } from '../core/errors.js';
import type { YnuoClient } from './create-client.js';
import type { Task } from './task.js';

/** The task that is still working on these messages of a session, if one is. */
export async function openTaskOf(client: YnuoClient, messages: { taskId: string }[]): Promise<Task | undefined> {
  const last = messages.at(-1);
  if (!last) return undefined;
  const task = client.task(last.taskId);
  try {
    return ['done', 'failed', 'aborted'].includes((await task.status()).state) ? undefined : task;
  } catch (error) {
    // A session outlives the time for which Temporal keeps its tasks.
    if (hasCode(error, 'unknown_task')) return undefined;
    throw error;
  }
}
