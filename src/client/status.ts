import type { Client, WorkflowExecutionDescription } from '@temporalio/client';

import { activityType } from '../core/contracts/activities.js';
import { YnuoError } from '../core/errors.js';
import type { Json } from '../core/json.js';
import { canMove } from '../core/lifecycle.js';
import type { TaskStatus, Wait } from '../core/task.js';
import { stateOf } from './describe.js';
import { readPayload } from './list-runs.js';
import { failedPrecondition, grpcCodeOf, retryWhileOverloaded } from './outages.js';
import { requireWorker } from './workers.js';

const queryTimeout = 10_000;
const activityScheduled = 1;
const activityStarted = 2;

export function queryStatus(
  client: Client,
  { workflowId, taskQueue }: Pick<WorkflowExecutionDescription, 'workflowId' | 'taskQueue'>,
): Promise<TaskStatus> {
  return requireWorker(client, taskQueue, queryTimeout, () =>
    retryWhileOverloaded(() => client.workflow.getHandle(workflowId).query<TaskStatus>('status')),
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
    return await withProgress(client, description, withRetries(description, await queryStatus(client, description)));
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
  // A hook runs beside the task, which doesn't wait for it.
  const pending = (raw.pendingActivities ?? []).filter(
    ({ activityType: type }) => type?.name !== activityType('onWaiting'),
  );
  const due = pending.filter(({ state, attempt }) => state === activityScheduled && (attempt ?? 1) > 1);
  if (due.length === 0) return status;
  const retrying = due.map(({ attempt, lastFailure }) => ({
    attempt: attempt ?? 2,
    message: lastFailure?.message ?? 'It failed.',
  }));
  const onlyRetries = due.length === pending.length && canMove(status.state, 'waiting_retry');
  return { ...status, retrying, state: onlyRetries ? 'waiting_retry' : status.state };
}

/** A tool's progress is in the heartbeats of its activity. */
async function withProgress(
  client: Client,
  { raw, workflowId }: WorkflowExecutionDescription,
  status: TaskStatus,
): Promise<TaskStatus> {
  const progress = new Map<string, Json>();
  for (const { state, activityId, heartbeatDetails } of raw.pendingActivities ?? []) {
    const [payload] = heartbeatDetails?.payloads ?? [];
    if (!payload || state !== activityStarted) continue;
    const context = {
      type: 'activity',
      namespace: client.options.namespace,
      workflowId,
      activityId: activityId ?? '',
      isLocal: false,
    } as const;
    const details = await readPayload<{ stepId: string; progress: Json } | undefined>(client, payload, context);
    if (details) progress.set(details.stepId, details.progress);
  }
  const steps = status.steps.map((step) =>
    step.status === 'running' && progress.has(step.id) ? { ...step, progress: progress.get(step.id) } : step,
  );
  return { ...status, steps };
}
