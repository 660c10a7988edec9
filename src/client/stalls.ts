// A task is stalled while workers fail its workflow task again and again. Only Temporal's description shows that.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Client, WorkflowExecutionDescription } from '@temporalio/client';
import { YnuoError } from '../core/errors.js';
import { asSentence, clip } from '../core/json.js';
import { readFailureMessage } from '../platform/read-payload.js';
import { findDescription } from './describe.js';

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
