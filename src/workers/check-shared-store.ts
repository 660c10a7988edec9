// A task's ledger is in the store of the worker that began it, so the workers of a queue must share one.
import { randomUUID } from 'node:crypto';
import { hostname } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { Client } from '@temporalio/client';
import { Runtime, type WorkerOptions } from '@temporalio/worker';
import { recentPollers } from '../client/workers.js';
import { YnuoError } from '../core/errors.js';
import { serveWorkflowType } from '../core/names.js';
import type { Store } from '../platform/store/store.js';

const storeMarker = ' ynuo-store:';
const probeTimeout = 3_000;
/** Workers that start together are in the list of pollers by then. */
const recheckDelay = 5_000;
const remedy = 'Give all workers of a queue the same YNUO_DATABASE_URL or YNUO_HOME, or use another task queue.';

type Options = Pick<WorkerOptions, 'connection' | 'namespace' | 'identity' | 'dataConverter'>;

/** Refuses a queue that a live worker serves from another store. Returns an identity that names this worker's store. */
export async function checkSharedStore(
  taskQueue: string,
  store: Store,
  { connection, namespace, dataConverter, identity = `${process.pid}@${hostname()}` }: Options,
  cleanUps: (() => Promise<void>)[],
): Promise<string> {
  const client = new Client({ connection, namespace, dataConverter });
  const { logger } = Runtime.instance();
  const usesOtherStore = (other: string): boolean =>
    other.includes(storeMarker) && !other.endsWith(storeMarker + store.id);
  const otherStoreWorkers = async (): Promise<string[]> => {
    // The check is best effort, so the worker still starts if the server doesn't answer.
    const pollers = await client
      .withDeadline(Date.now() + probeTimeout, () => recentPollers(client, taskQueue))
      .catch(() => []);
    return pollers.filter(usesOtherStore);
  };
  const describeConflict = (other: string, serves: string): string =>
    `The worker ${other.split(storeMarker)[0]} ${serves} the task queue "${taskQueue}" from another store than this one, ${store.name}.`;

  const listed = await otherStoreWorkers();
  if (listed[0]) {
    const live = await findLiveWorker(client, taskQueue).catch(() => undefined);
    if (live && usesOtherStore(live))
      throw new YnuoError('different_store', `${describeConflict(live, 'serves')} ${remedy}`);
    logger.warn(`${describeConflict(listed[0], 'lately served')} Tasks that began there can't go on here.`);
  }

  const timer = setTimeout(async () => {
    const newcomer = (await otherStoreWorkers()).find((other) => !listed.includes(other));
    if (newcomer) logger.error(`${describeConflict(newcomer, 'serves')} ${remedy}`);
  }, recheckDelay).unref();
  cleanUps.push(async () => clearTimeout(timer));
  return identity + storeMarker + store.id;
}

/** Temporal lists a dead poller for minutes, so this starts a workflow and sees which worker runs it. */
async function findLiveWorker(client: Client, taskQueue: string): Promise<string | undefined> {
  const probe = await client.workflow.start(serveWorkflowType, {
    workflowId: `ynuo-read:${randomUUID()}`,
    taskQueue,
    args: ['readAftermath', { taskId: '' }],
    workflowExecutionTimeout: 2 * probeTimeout,
  });
  for (const until = Date.now() + probeTimeout; Date.now() < until; await sleep(100)) {
    for (const event of (await probe.fetchHistory()).events ?? []) {
      const turn = event.workflowTaskCompletedEventAttributes ?? event.workflowTaskFailedEventAttributes;
      if (turn?.identity) return turn.identity;
    }
  }
  return undefined;
}
