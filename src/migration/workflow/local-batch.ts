// Local calls in a row all belong to one workflow task. Until that ends, the server hears nothing of them, and the task
// hears no command and starts no other activity. So a batch is kept well below the workflow task's timeout.
import { reasonOf } from './activities.js';
import type { Task } from './task.js';

const maxCalls = 100;
const maxTime = 1_000;

export function addToBatch(task: Task): void {
  task.localBatch ??= { calls: 0, startedAt: Date.now() };
  task.localBatch.calls += 1;
}

export function isBatchFull({ localBatch }: Task): boolean {
  return localBatch !== undefined && (localBatch.calls >= maxCalls || Date.now() - localBatch.startedAt >= maxTime);
}

/** Any ordinary activity ends the workflow task, and this one is the cheapest. */
export async function endBatch(task: Task): Promise<void> {
  const batch = task.localBatch;
  if (!batch) return;
  batch.ending ??= task.runAlways('recordEvents', {}, { summary: 'Log' }).catch(reasonOf);
  await batch.ending;
}
