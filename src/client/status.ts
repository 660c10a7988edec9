import { type Client, QueryNotRegisteredError, type WorkflowExecutionDescription } from '@temporalio/client';

import { activityType } from '../core/contracts/activities.js';
import { YnuoError } from '../core/errors.js';
import { asSentence, clip, type Json } from '../core/json.js';
import { canMove } from '../core/lifecycle.js';
import type { TaskStatus, Wait } from '../core/task.js';
import { readPayload } from '../platform/read-payload.js';
import { stateOf } from './describe.js';
import { requestsInMemo } from './open-requests.js';
import { failedPrecondition, grpcCodeOf, retryWhileOverloaded } from './outages.js';
import { isPolled, isUnanswered, readViaWorker, requireWorker } from './workers.js';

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
    // The SDK gives this class to every query that a worker fails, as it does one whose history it can't replay.
    if (error instanceof QueryNotRegisteredError) throw stalledError(workflowId, error.message);
    throw grpcCodeOf(error) === failedPrecondition ? stalledError(workflowId) : error;
  });
}

export function stalledError(taskId: string, cause?: string): YnuoError {
  const finding = cause
    ? `A worker cannot replay the task "${taskId}": ${asSentence(clip(cause, 500))}`
    : `Workers have failed or timed out on the task "${taskId}" several times in a row.`;
  const remedy =
    "Try again. If it lasts, see the workers' logs, or terminate the task and run it again with `ynuo rerun`.";
  return new YnuoError('task_stalled', `${finding} ${remedy}`);
}

export async function statusOfOpenTask(client: Client, description: WorkflowExecutionDescription): Promise<TaskStatus> {
  try {
    return await withProgress(client, description, withRetries(description, await queryStatus(client, description)));
  } catch (error) {
    if (!(error instanceof YnuoError)) throw error;
    return {
      state: stateOf(description),
      steps: withWaiting(description, await stepsIfStalled(client, description, error)),
      waitingFor: requestsInMemo(description),
      warning: { code: error.code, message: error.message },
    };
  }
}

/** What a worker can add to an ended task's result: labels, and where it can replay the task, its orders and record. */
export async function lastStatus(
  client: Client,
  description: WorkflowExecutionDescription,
): Promise<Partial<TaskStatus>> {
  if (!(await isPolled(client, description.taskQueue))) return {};
  return queryStatus(client, description).catch(async (error) => ({
    steps: await stepsIfStalled(client, description, error),
  }));
}

/** The steps by the store, unless the query failed for want of a worker, which this read needs too. */
async function stepsIfStalled(
  client: Client,
  { workflowId: taskId, taskQueue }: WorkflowExecutionDescription,
  queryError: unknown,
): Promise<TaskStatus['steps']> {
  return isUnanswered(queryError) ? [] : readViaWorker(client, taskQueue, 'readSteps', { taskId }).catch(() => []);
}

/** The store doesn't know which steps wait for a person, and the memo does. */
export function withWaiting(
  { workflowId, memo }: WorkflowExecutionDescription,
  steps: TaskStatus['steps'],
): TaskStatus['steps'] {
  const own = ((memo?.waitingFor ?? []) as Wait[]).filter(({ taskId }) => taskId === workflowId);
  const waiting = new Set(own.map(({ stepId }) => stepId));
  return steps.map((step) =>
    waiting.has(step.id) && (step.status === 'pending' || step.status === 'running')
      ? { ...step, status: 'waiting' }
      : step,
  );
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
