// Queries, updates and reads all need a worker, and Temporal would wait for one in silence.
import { randomUUID } from 'node:crypto';
import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { ApplicationFailure, type Client, WorkflowFailedError, type WorkflowStartOptions } from '@temporalio/client';
import { optionalTsToMs } from '@temporalio/common';
import type { ServedActivity, TaskActivities } from '../../core/contracts/activities.js';
import { hasCode, YnuoError } from '../../core/errors.js';
import { isObject } from '../../core/json.js';
import { serveWorkflowType, workflowTaskTimeout } from '../../core/names.js';
import { digest } from '../../platform/digest.js';
import { isOverload } from './outages.js';

/** A worker that has only just started has polled by then. */
const workerStartTime = 1_500;
/** A worker's long poll lasts a minute, so one that has been silent for longer is gone. */
const maxPollerSilence = 75_000;
/** How long a request waits for workers that are alive. */
const patience = 120_000;

/** A worker that is alive takes a read, or other work, by then. */
const timeToTake = 20_000;

const queueTypes = { workflows: 1, activities: 2 };

/** These may go through much of the store. */
const timeouts: Partial<Record<ServedActivity, number>> = {
  readUsage: 60_000,
  listStoredTasks: 60_000,
  eraseTasks: 60_000,
  eraseRemainder: 60_000,
};

export function noWorkerError(taskQueue: string): YnuoError {
  const flag = taskQueue === 'ynuo' ? '' : ' with that --task-queue';
  return new YnuoError(
    'no_worker',
    `No worker is serving the task queue "${taskQueue}". Start one with \`ynuo worker\` or \`ynuo dev\`${flag}, and the task will go on.`,
  );
}

/** The identities of the workers that have polled the queue since then. By default, all that may still serve it. */
export async function recentPollers(
  client: Client,
  taskQueue: string,
  since = Date.now() - maxPollerSilence,
): Promise<string[]> {
  const { namespace } = client.options;
  const list = async (taskQueueType: number) =>
    (await client.workflowService.describeTaskQueue({ namespace, taskQueue: { name: taskQueue }, taskQueueType }))
      .pollers;
  // A server that turns fairness on at a queue's first key forgets its pollers, until they poll again. The queue of
  // activities gets that key only from a worker that is awake, so the two lists are not empty together.
  let pollers = await list(queueTypes.workflows);
  if (pollers.length === 0) pollers = await list(queueTypes.activities);
  return pollers
    .filter(({ lastAccessTime }) => (optionalTsToMs(lastAccessTime) ?? 0) > since)
    .map(({ identity }) => identity ?? '');
}

/** Ynuo's own workers among them. */
export async function listWorkers(client: Client, taskQueue: string): Promise<Poller[]> {
  return (await recentPollers(client, taskQueue)).flatMap((identity) => readIdentity(identity) ?? []);
}

export async function isPolled(client: Client, taskQueue: string, since?: number): Promise<boolean> {
  return (await recentPollers(client, taskQueue, since)).length > 0;
}

/** A server that is too busy to say is no sign that the workers are gone. */
function mayBePolled(client: Client, taskQueue: string, since?: number): Promise<boolean> {
  return isPolled(client, taskQueue, since).catch((error) => isOverload(error) || Promise.reject(error));
}

/** Throws `no_worker` unless one polls the queue, or begins to in a moment. */
export async function requirePoller(client: Client, taskQueue: string): Promise<void> {
  if (await mayBePolled(client, taskQueue)) return;
  await sleep(workerStartTime);
  if (!(await mayBePolled(client, taskQueue))) throw noWorkerError(taskQueue);
}

/** Rejects once it is plain that no answer will come. A worker that keeps taking work from the queue is only busy. */
export async function watchWorkers(
  client: Client,
  taskQueue: string,
  timeout: number,
  signal: AbortSignal,
): Promise<never> {
  const startedAt = Date.now();
  await sleep(workerStartTime, undefined, { signal });
  if (!(await mayBePolled(client, taskQueue))) throw noWorkerError(taskQueue);
  for (let since = startedAt; since < startedAt + patience; since += timeout) {
    await sleep(Math.max(since + timeout - Date.now(), 0), undefined, { signal });
    if (await mayBePolled(client, taskQueue, since)) continue;
    throw new YnuoError(
      'no_worker',
      `No worker of the task queue "${taskQueue}" answered within ${timeout / 1_000} s, or took any other work. One has just stopped, or hangs. Start one with \`ynuo worker\`, or try again.`,
    );
  }
  throw new YnuoError(
    'workers_busy',
    `The workers of the task queue "${taskQueue}" are running, but did not answer within ${Math.round((Date.now() - startedAt) / 1_000)} s. Try again, and if it lasts, see their logs or add workers.`,
  );
}

/** Runs a request that a worker must answer. Throws `no_worker` when none polls, or none shows life within `timeout`. */
export async function requireWorker<T>(
  client: Client,
  taskQueue: string,
  timeout: number,
  request: (stop: AbortSignal) => Promise<T>,
  signal?: AbortSignal,
): Promise<T> {
  const finished = new AbortController();
  const stop = signal ? AbortSignal.any([signal, finished.signal]) : finished.signal;
  // Temporal's client leaves a listener behind for each of its requests.
  setMaxListeners(0, stop);
  try {
    const answer = client.withAbortSignal(stop, () => request(stop));
    return await Promise.race([answer, watchWorkers(client, taskQueue, timeout, stop)]);
  } finally {
    finished.abort();
  }
}

/** No worker answered, be they missing or busy. */
export function isUnanswered(error: unknown): boolean {
  return hasCode(error, 'no_worker') || hasCode(error, 'workers_busy');
}

/** Runs a read activity on a worker, through a short workflow. */
export async function readViaWorker<Name extends ServedActivity>(
  client: Client,
  taskQueue: string,
  name: Name,
  input: Parameters<TaskActivities[Name]>[0],
  signal?: AbortSignal,
  workflowId = `ynuo-read:${randomUUID()}`,
): Promise<Awaited<ReturnType<TaskActivities[Name]>>> {
  // A follower's read waits for news, and its worker need not poll meanwhile.
  const { waitFor = 0 } = input as { waitFor?: number };
  const timeout = timeouts[name] ?? timeToTake + waitFor;
  const options = {
    workflowId,
    workflowTaskTimeout,
    taskQueue,
    args: [name, input],
    memo: memoAbout(input, name),
    workflowExecutionTimeout: timeout + patience + 5_000,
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

export const storeMarker = ' ynuo-store:';

/** What a worker's Temporal identity says. That of format 1 ends with the store's ID. */
export interface Poller {
  name: string;
  storeId: string;
  format?: string;
  /** A copy of a store has its ID. */
  database?: string;
}

export function readIdentity(identity: string): Poller | undefined {
  const [name = '', store] = identity.split(storeMarker);
  const [storeId = '', format, database] = store?.split(':') ?? [];
  return store === undefined ? undefined : { name, storeId, format, database };
}

export function usesStore(worker: Poller, storeId: string, database: 'postgres' | 'sqlite'): boolean {
  return worker.storeId === storeId && worker.database === database;
}

// The history of a short workflow holds what it read or wrote. Its memo says whose that was, so that `erase` finds it.

/** Temporal warns of a memo above 2 KB. Without the memo, `erase` reads the workflow's input. */
const maxInMemo = 80;

export function subjectOf(kind: 'task' | 'principal', id: string): string {
  return digest(kind, id).slice(0, 20);
}

/** The tasks and the principal that the input of a served activity names. */
export function subjectsOf(input: unknown): string[] {
  if (!isObject(input)) return [];
  const { principal, cursors, result } = input;
  const taskIds = [input, result, ...(Array.isArray(cursors) ? cursors : [])].map(
    (part) => isObject(part) && part.taskId,
  );
  const named = (kind: 'task' | 'principal', ids: unknown[]): string[] =>
    ids.flatMap((id) => (typeof id === 'string' ? [subjectOf(kind, id)] : []));
  return [
    ...new Set([...named('task', taskIds), ...named('principal', [isObject(principal) ? principal.id : principal])]),
  ];
}

/** Stands for whomever a read may find, where its input names nobody. */
export const anyone = 'anyone';
const searches = ['listTasks', 'readAudit', 'traceCall', 'readInbox', 'searchTasks', 'findUnended'];

export function memoAbout(input: unknown, activity = ''): { about: string[] } | undefined {
  const about = subjectsOf(input);
  if (about.length === 0 && searches.includes(activity)) return { about: [anyone] };
  return about.length <= maxInMemo ? { about } : undefined;
}
