// A task of an earlier release hands itself over to the present workflow when it next runs. An idle one must be woken.
import { setTimeout as sleep } from 'node:timers/promises';
import { Client, WorkflowNotFoundError } from '@temporalio/client';
import { Runtime, type WorkerOptions } from '@temporalio/worker';
import { messageOf } from '../core/errors.js';
import { handoverSignalName } from '../core/names.js';
import type { Tasks } from '../platform/store/tasks/tasks.js';

type Options = Pick<WorkerOptions, 'connection' | 'namespace' | 'dataConverter'>;

const firstRetryDelay = 1_000;
const longestRetryDelay = 60_000;

/** Works in the background until every task is woken, or the returned function is called. */
export function wakeOldTasks(tasks: Tasks, taskQueue: string, options: Options): () => Promise<void> {
  const { connection, namespace, dataConverter } = options;
  const client = new Client({ connection, namespace, dataConverter });
  const stopping = new AbortController();
  const { signal } = stopping;
  const keepTrying = async (): Promise<void> => {
    for (let delay = firstRetryDelay; ; delay = Math.min(2 * delay, longestRetryDelay)) {
      try {
        return await wakeAll(client, tasks, taskQueue, signal);
      } catch (error) {
        if (delay === firstRetryDelay && !signal.aborted)
          Runtime.instance().logger.warn(`Cannot wake the tasks of an earlier release yet: ${messageOf(error)}`);
      }
      await sleep(delay, undefined, { signal, ref: false });
    }
  };
  void keepTrying().catch(() => {});
  return async () => stopping.abort();
}

/** A task stays marked until its signal is stored, and one that fails doesn't hold up the others. */
async function wakeAll(client: Client, tasks: Tasks, taskQueue: string, signal: AbortSignal): Promise<void> {
  let failure: unknown;
  for await (const { key, taskId, ...place } of tasks.awaitingHandover()) {
    signal.throwIfAborted();
    if (place.namespace !== client.options.namespace || place.taskQueue !== taskQueue) continue;
    try {
      // A signal of its own, since Temporal's client leaves a listener on it.
      await client.withAbortSignal(AbortSignal.any([signal]), () =>
        client.workflow.getHandle(taskId).signal(handoverSignalName),
      );
    } catch (error) {
      // Temporal says the same of a workflow that has closed.
      if (!(error instanceof WorkflowNotFoundError)) {
        failure = error;
        continue;
      }
    }
    await tasks.clearHandover(key);
  }
  if (failure) throw failure;
}
