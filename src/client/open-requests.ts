// Finds a task's requests to people without a query, which must not come before an update: a worker that gets a query
// first may run the task's waiting events in another order than a replay does.
import type { Client, WorkflowExecutionDescription } from '@temporalio/client';
import { waitsInMemo } from '../core/status.js';
import type { Wait } from '../core/task.js';
import { isOpen } from './describe.js';
import { readViaWorker } from './workers.js';

export function requestsInMemo(run: WorkflowExecutionDescription): Wait[] {
  return isOpen(run) ? ((run.memo?.waitingFor ?? []) as Wait[]) : [];
}

/** A full memo may have left some requests out. */
export function isMemoFull(run: WorkflowExecutionDescription): boolean {
  return requestsInMemo(run).length >= waitsInMemo;
}

/** One that a full memo lacks comes from the log, and may have been settled since. */
export async function findRequest(
  client: Client,
  run: WorkflowExecutionDescription,
  id: string,
): Promise<Wait | undefined> {
  const listed = requestsInMemo(run).find((wait) => wait.id === id);
  return listed ?? (isMemoFull(run) ? readLoggedRequest(client, run, id) : undefined);
}

export async function readLoggedRequest(
  client: Client,
  { workflowId: taskId, taskQueue }: WorkflowExecutionDescription,
  id: string,
): Promise<Wait | undefined> {
  return (await readViaWorker(client, taskQueue, 'readWait', { taskId, id })) ?? undefined;
}
