import { Context } from '@temporalio/activity';
import { type WorkflowExecutionDescription, WorkflowNotFoundError } from '@temporalio/client';
import { optionalTsToMs } from '@temporalio/common/time';
import type { Ending } from '../../core/contracts/common.js';
import type { OrderCheck } from '../../core/contracts/orders.js';
import type { Runtime } from '../../runtime/task-context.js';

/** The value of both `PendingWorkflowTaskState` and `PendingActivityState` for work that no worker has taken. */
const scheduled = 1;

/** A sub-agent that ends by itself has reported so, before its workflow closes. This finds those that can't. */
export async function checkOrder(
  _runtime: Runtime,
  { workflowId, taskQueue, unservedFor, isUnwanted }: OrderCheck,
): Promise<Ending | null> {
  const handle = Context.current().client.workflow.getHandle(workflowId);
  const gone: Ending = { status: 'failed', reason: { code: 'terminated', message: 'Its workflow was terminated.' } };
  try {
    const description = await handle.describe();
    if (description.status.name !== 'RUNNING') return gone;
    // One that has begun shows its state, and ends by itself.
    if (isUnwanted && !description.memo?.state && waitingSince(description) <= Date.now()) {
      await handle.terminate('Its controller ended before a worker had begun it.');
      return { status: 'aborted' };
    }
    // This very worker serves its own queue, so work that waits there only waits for its turn.
    if (unservedFor === undefined || taskQueue === Context.current().info.taskQueue) return null;
    if (Date.now() - waitingSince(description) < unservedFor) return null;
    const message = `No worker served the task queue "${taskQueue}" in time. Start one, or raise limits.orderTimeout.`;
    await handle.terminate(message);
    return { status: 'failed', reason: { code: 'no_worker', message } };
  } catch (error) {
    if (error instanceof WorkflowNotFoundError) return gone;
    throw error;
  }
}

/** Since when the workflow has had work that no worker takes. */
function waitingSince({ raw }: WorkflowExecutionDescription): number {
  const untaken = [raw.pendingWorkflowTask, ...(raw.pendingActivities ?? [])].filter(
    (work) => work?.state === scheduled,
  );
  return Math.min(
    Number.POSITIVE_INFINITY,
    ...untaken.map((work) => optionalTsToMs(work?.scheduledTime) ?? Date.now()),
  );
}
