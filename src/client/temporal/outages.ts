import { setTimeout as sleep } from 'node:timers/promises';
import { type Client, isGrpcServiceError, type WorkflowExecutionDescription } from '@temporalio/client';
import { YnuoError } from '../../core/errors.js';
import { asSentence, clip } from '../../core/json.js';
import { readFailureMessage } from '../../platform/read-payload.js';
import { findDescription } from './describe.js';

// The statuses of gRPC.
const deadlineExceeded = 4;
const resourceExhausted = 8;
const unavailable = 14;
/** Also that of a query with a search attribute that the namespace lacks. */
export const invalidArgument = 3;
export const notFound = 5;
export const permissionDenied = 7;
export const unimplemented = 12;
export const failedPrecondition = 9;

export function grpcCodeOf(error: unknown): number | undefined {
  const cause = error instanceof Error && !isGrpcServiceError(error) ? error.cause : error;
  return isGrpcServiceError(cause) ? cause.code : undefined;
}

/** Makes the request again for as long as the server is down. */
export async function retryWhileServerDown<T>(request: () => Promise<T>, signal?: AbortSignal): Promise<T> {
  for (;;) {
    signal?.throwIfAborted();
    try {
      return await request();
    } catch (error) {
      signal?.throwIfAborted();
      if (grpcCodeOf(error) !== unavailable) throw error;
      await sleep(1_000);
    }
  }
}

export function isOverload(error: unknown): boolean {
  const code = grpcCodeOf(error);
  return code === deadlineExceeded || code === resourceExhausted;
}

/** Makes the request again for as long as the server sheds it, or gives up waiting for a worker. */
export async function retryWhileOverloaded<T>(request: () => Promise<T>): Promise<T> {
  for (;;) {
    try {
      return await request();
    } catch (error) {
      if (!isOverload(error)) throw error;
      await sleep(Math.random() * 1_000);
    }
  }
}

// A task is stalled while workers fail its workflow task again and again. Only Temporal's description shows that.

type Run = WorkflowExecutionDescription;

/** From this attempt of a workflow task on, Temporal itself refuses new queries and updates. */
export const stalledAttempt = 3;
const watchInterval = 2_000;

export async function findStall(client: Client, run: Run): Promise<YnuoError | undefined> {
  const attempt = run.raw.pendingWorkflowTask?.attempt ?? 1;
  const cause = attempt > 1 ? await findReplayFailure(client, run) : undefined;
  return cause !== undefined || attempt >= stalledAttempt ? stalledError(run.workflowId, cause) : undefined;
}

/**
 * Rejects once the task is stalled. A query or an update that waits behind the failing workflow task gets no answer,
 * and the workers look busy at first, and gone once Temporal's back-off has grown.
 */
export async function watchForStall(client: Client, taskId: string, signal: AbortSignal): Promise<never> {
  for (;;) {
    await sleep(watchInterval, undefined, { signal });
    const run = await findDescription(client, taskId).catch(() => undefined);
    const stall = run && (await findStall(client, run));
    if (stall) throw stall;
  }
}

/** Temporal records only the first failure in a row, which is then among the last events. */
async function findReplayFailure(client: Client, { workflowId, runId }: Run): Promise<string | undefined> {
  const request = { namespace: client.options.namespace, execution: { workflowId, runId }, maximumPageSize: 20 };
  const page = await client.workflowService.getWorkflowExecutionHistoryReverse(request).catch(() => undefined);
  const last = page?.history?.events?.find(
    (event) => event.workflowTaskFailedEventAttributes || event.workflowTaskCompletedEventAttributes,
  );
  const { failure } = last?.workflowTaskFailedEventAttributes ?? {};
  if (!failure?.applicationFailureInfo) return undefined;
  return readFailureMessage(client, failure, { type: 'workflow', namespace: request.namespace, workflowId });
}

export function stalledError(taskId: string, cause?: string): YnuoError {
  const finding = cause
    ? `A worker cannot replay the task "${taskId}": ${asSentence(clip(cause, 500))}`
    : `Workers have failed or timed out on the task "${taskId}" several times in a row.`;
  const remedy =
    "Try again. If it lasts, see the workers' logs, or terminate the task and run it again with `ynuo rerun`.";
  return new YnuoError('task_stalled', `${finding} ${remedy}`);
}
