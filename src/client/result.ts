import {
  ApplicationFailure,
  type Client,
  type WorkflowExecutionDescription,
  WorkflowFailedError,
} from '@temporalio/client';
import { isObject } from '../core/json.js';
import type { StepStatus } from '../core/plan.js';
import { bareResult } from '../core/result.js';
import type { Effect, TaskResult } from '../core/task.js';
import { describeTask, isOpen, stateOf } from './describe.js';
import { withWaiting } from './status.js';
import { readViaWorker } from './workers.js';

/** Waits for the task's end, whatever it is. */
export async function awaitResult(client: Client, id: string): Promise<TaskResult> {
  for (;;) {
    try {
      return await client.workflow.getHandle(id).result();
    } catch (error) {
      if (!(error instanceof WorkflowFailedError)) throw error;
      const attached = error.cause instanceof ApplicationFailure ? error.cause.details?.[0] : undefined;
      if (isObject(attached)) return attached as unknown as TaskResult;
      const description = await describeTask(client, id);
      // A reset terminates one run and starts another.
      if (isOpen(description) || description.status.name === 'COMPLETED') continue;
      if (description.status.name === 'CANCELLED' && description.memo?.result)
        return description.memo.result as TaskResult;
      return reconstructResult(client, description, error.cause?.message ?? error.message);
    }
  }
}

/** A workflow that was stopped from outside left no result, so one is put together from the store. */
async function reconstructResult(
  client: Client,
  description: WorkflowExecutionDescription,
  cause: string,
): Promise<TaskResult> {
  const { workflowId: taskId, taskQueue, status } = description;
  const known = await readViaWorker(client, taskQueue, 'readAftermath', { taskId, withSteps: true }).catch(
    () => undefined,
  );
  const code = status.name.toLowerCase();
  const caveat = known === undefined ? ' No worker was there to list its effects: see `ynuo audit`.' : '';
  const reason = {
    code,
    message: `The workflow ended as ${code.replace('_', ' ')} (${cause}), so nothing was rolled back.${caveat}`,
  };
  const steps = withWaiting(description, known?.steps ?? []).map(({ id, status, error }) => ({
    id,
    status: statusWhenStopped(id, status, known?.effects),
    error,
  }));
  return {
    ...bareResult(taskId, { status: stateOf(description) === 'aborted' ? 'aborted' : 'failed', reason }),
    ...known,
    steps,
  };
}

/** A step that only waited had no call in flight, so it is in doubt only where the ledger says so. */
function statusWhenStopped(id: string, status: StepStatus, effects: Effect[] = []): StepStatus {
  if (status !== 'waiting') return status === 'running' ? 'unknown' : status;
  const own = effects.filter(({ stepId }) => stepId.split(/[/[]/)[0] === id);
  if (own.length === 0) return 'pending';
  return own.some((effect) => effect.status === 'unknown') ? 'unknown' : 'failed';
}
