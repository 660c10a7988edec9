// Queries, updates and reads all need a worker, and Temporal would wait for one in silence.
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { ApplicationFailure, type Client, WorkflowFailedError, type WorkflowStartOptions } from '@temporalio/client';
import type { ServedActivity, TaskActivities } from '../core/contracts/activities.js';
import { YnuoError } from '../core/errors.js';
import { serveWorkflowType, workflowTaskTimeout } from '../core/names.js';

/** A worker that has only just started has polled by then. */
const workerStartTime = 1_500;
/** A worker's long poll lasts a minute, so one that has been silent for longer is gone. */
const maxPollerSilence = 75_000;

/** These wait for news, or for a session's earlier task to finish its rollback. */
const timeouts: Partial<Record<ServedActivity, number>> = {
  readEvents: 35_000,
  followLogs: 75_000,
  routeMessage: 600_000,
};

export function noWorkerError(taskQueue: string): YnuoError {
  const flag = taskQueue === 'ynuo' ? '' : ' with that --task-queue';
  return new YnuoError(
    'no_worker',
    `No worker is serving the task queue "${taskQueue}". Start one with \`ynuo worker\` or \`ynuo dev\`${flag}, and the task will go on.`,
  );
}

/** The identities of the workers that may still serve the queue. */
export async function recentPollers(client: Client, taskQueue: string): Promise<string[]> {
  const { pollers } = await client.workflowService.describeTaskQueue({
    namespace: client.options.namespace,
    taskQueue: { name: taskQueue },
  });
  return pollers
    .filter(({ lastAccessTime }) => Date.now() - Number(lastAccessTime?.seconds ?? 0) * 1_000 < maxPollerSilence)
    .map(({ identity }) => identity ?? '');
}

export async function isPolled(client: Client, taskQueue: string): Promise<boolean> {
  return (await recentPollers(client, taskQueue)).length > 0;
}

/** Runs a request that a worker must answer. Throws `no_worker` when none polls, or none answers within `timeout`. */
export async function requireWorker<T>(
  client: Client,
  taskQueue: string,
  timeout: number,
  request: () => Promise<T>,
  signal?: AbortSignal,
): Promise<T> {
  const finished = new AbortController();
  const stop = signal ? AbortSignal.any([signal, finished.signal]) : finished.signal;
  const watch = async (): Promise<never> => {
    await sleep(workerStartTime, undefined, { signal: stop });
    if (!(await isPolled(client, taskQueue))) throw noWorkerError(taskQueue);
    await sleep(timeout - workerStartTime, undefined, { signal: stop });
    throw new YnuoError(
      'no_worker',
      `No worker of the task queue "${taskQueue}" answered within ${timeout / 1_000} s. One has just stopped, or all are overloaded. Start one with \`ynuo worker\`, or try again.`,
    );
  };
  try {
    return await Promise.race([client.withAbortSignal(stop, request), watch()]);
  } finally {
    finished.abort();
  }
}

/** Runs a read activity on a worker, through a short workflow, because the client has no store. */
export async function readViaWorker<Name extends ServedActivity>(
  client: Client,
  taskQueue: string,
  name: Name,
  input: Parameters<TaskActivities[Name]>[0],
  signal?: AbortSignal,
  workflowId = `ynuo-read:${randomUUID()}`,
): Promise<Awaited<ReturnType<TaskActivities[Name]>>> {
  const timeout = timeouts[name] ?? 20_000;
  const options = {
    workflowId,
    workflowTaskTimeout,
    taskQueue,
    args: [name, input],
    workflowExecutionTimeout: timeout + 5_000,
  } satisfies WorkflowStartOptions;
  try {
    const request = () => client.workflow.execute(serveWorkflowType, options);
    return await requireWorker(client, taskQueue, timeout, request, signal);
  } catch (error) {
    throw error instanceof WorkflowFailedError ? unwrapFailure(error) : error;
  }
}

/** Turns an ApplicationFailure from the workflow back into the `YnuoError` that caused it. */
export function unwrapFailure(error: Error): Error {
  return error.cause instanceof ApplicationFailure
    ? new YnuoError(error.cause.type ?? 'refused', error.cause.message)
    : error;
}
