import { setTimeout as sleep } from 'node:timers/promises';
import { hasAgreed } from '../core/approvers.js';
import type { Approvers } from '../core/task.js';
import type { Records } from './records.js';
import { openRequests } from './status.js';

/** A task with a local call in flight shows a verdict only after that call. */
const timeToShow = 10_000;

/** After an approval that the task has taken: who must yet approve the request, or nothing where it is closed. */
export async function findStillNeeded(
  records: Records,
  taskId: string,
  approval: { id: string; by: string; args?: unknown },
): Promise<Approvers | undefined> {
  // An edit ends the request that it was made on.
  if (approval.args !== undefined) return undefined;
  // The root task takes the verdict, and a sub-agent hears of it only later.
  const controller = (await records.find(taskId)).run?.memo?.controller;
  if (typeof controller === 'string') return findStillNeeded(records, controller, approval);
  for (const until = Date.now() + timeToShow; ; await sleep(100)) {
    const wait = (await openRequests(records, taskId)).find(({ id }) => id === approval.id);
    const approvers = wait?.kind === 'approval' ? wait.approvers : undefined;
    if (!approvers || hasAgreed(approvers, approval.by) || Date.now() > until) return approvers;
  }
}
