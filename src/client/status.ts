import type { Client, WorkflowExecutionDescription } from '@temporalio/client';

import { YnuoError } from '../core/errors.js';
import { canMove } from '../core/lifecycle.js';
import type { TaskStatus, Wait } from '../core/task.js';
import { stateOf } from './describe.js';
import { failedPrecondition, grpcCodeOf } from './outages.js';
import { requireWorker } from './workers.js';

const queryTimeout = 10_000;
const activityScheduled = 1;

export function queryStatus(
  client: Client,
  { workflowId, taskQueue }: WorkflowExecutionDescription,
): Promise<TaskStatus> {
  return requireWorker(client, taskQueue, queryTimeout, () =>
    client.workflow.getHandle(workflowId).query<TaskStatus>('status'),
  ).catch((error) => {
    if (grpcCodeOf(error) !== failedPrecondition) throw error;
    throw new YnuoError(
      'task_stalled',
      `Workers have failed or timed out on the task "${workflowId}" several times in a row. Try again, and if it lasts, see their logs.`,
    );
  });
}

export async function statusOfOpenTask(client: Client, description: WorkflowExecutionDescription): Promise<TaskStatus> {
  try {
    return withRetries(description, await queryStatus(client, description));
  } catch (error) {
    if (!(error instanceof YnuoError)) throw error;
    const waitingFor = (description.memo?.waitingFor ?? []) as Wait[];
    return {
      state: stateOf(description),
      steps: [],
      waitingFor,
      warning: { code: error.code, message: error.message },
    };
  }
}

/** The workflow never sees the server's retries, so they are read from its pending activities. */
function withRetries({ raw }: WorkflowExecutionDescription, status: TaskStatus): TaskStatus {
  const pending = raw.pendingActivities ?? [];
  const due = pending.filter(({ state, attempt }) => state === activityScheduled && (attempt ?? 1) > 1);
  if (due.length === 0) return status;
  const retrying = due.map(({ attempt, lastFailure }) => ({
    attempt: attempt ?? 2,
    message: lastFailure?.message ?? 'It failed.',
  }));
  const onlyRetries = due.length === pending.length && canMove(status.state, 'waiting_retry');
  return { ...status, retrying, state: onlyRetries ? 'waiting_retry' : status.state };
}
