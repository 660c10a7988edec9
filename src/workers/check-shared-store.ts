// A task's ledger is in the store of the worker that began it, so the workers of a queue must share one, in one format.

import { randomUUID } from 'node:crypto';
import { hostname } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { Client } from '@temporalio/client';
import { Runtime, type WorkerOptions } from '@temporalio/worker';
import { type Poller, readIdentity, recentPollers, storeMarker, usesStore } from '../client/temporal/workers.js';
import { YnuoError } from '../core/errors.js';
import { serveWorkflowType } from '../core/names.js';
import { isPostgres } from '../platform/store/database/dialect.js';
import { currentFormat } from '../platform/store/migrations/migrations.js';
import type { Store } from '../platform/store/store.js';

const probeTimeout = 3_000;
/** Workers that start together are in the list of pollers within these looks. */
const rechecks = { count: 10, interval: 500 };
const remedy = 'Give all workers of a queue the same YNUO_DATABASE_URL or YNUO_HOME, or use another task queue.';

type Options = Pick<WorkerOptions, 'connection' | 'namespace' | 'identity' | 'dataConverter'>;

/** It ignores what later tasks rely on, such as an approver's changed arguments, and would send the wrong write. */
function isOlderOn(storeId: string, worker: Poller): boolean {
  return worker.storeId === storeId && Number(worker.format ?? 1) < currentFormat;
}

function olderWorkerOn(taskQueue: string, { name }: Poller): YnuoError {
  return new YnuoError(
    'older_worker',
    `The worker ${name} serves the task queue "${taskQueue}" with an older version of Ynuo. Workers of the two versions can't run together. Stop all the old ones, and then try again. Open tasks wait, and go on with the new workers.`,
  );
}

/** Refuses to upgrade a store while an older worker serves one of these queues. */
export async function checkNoOlderWorkers(taskQueues: string[], storeId: string, options: Options): Promise<void> {
  const { connection, namespace, dataConverter } = options;
  const client = new Client({ connection, namespace, dataConverter });
  const isOlder = (other: Poller): boolean => isOlderOn(storeId, other);
  await Promise.all(
    [...new Set(taskQueues)].map(async (taskQueue) => {
      if (!(await listWorkers(client, taskQueue)).some(isOlder)) return;
      const live = await findLiveWorker(client, taskQueue).catch(() => undefined);
      if (live && isOlder(live)) throw olderWorkerOn(taskQueue, live);
    }),
  );
}

/**
 * Refuses a queue that a live worker serves from another store, or with an older version.
 * Of workers that start together, and so can't see each other yet, it stops those of all stores but one.
 * Returns an identity that names this worker's store.
 */
export async function checkSharedStore(
  taskQueue: string,
  store: Store,
  { connection, namespace, dataConverter, identity = `${process.pid}@${hostname()}` }: Options,
  cleanUps: (() => Promise<void>)[],
  stop: (error: Error) => void,
): Promise<string> {
  const client = new Client({ connection, namespace, dataConverter });
  const { logger } = Runtime.instance();
  const database = isPostgres(store.db) ? 'postgres' : 'sqlite';
  const conflicts = (other: Poller): boolean => !usesStore(other, store.id, database) || isOlderOn(store.id, other);
  const describeOtherStore = ({ name }: Poller, serves: string): string =>
    `The worker ${name} ${serves} the task queue "${taskQueue}" from another store than this one, ${store.name}.`;
  const errorFor = (other: Poller): YnuoError =>
    isOlderOn(store.id, other)
      ? olderWorkerOn(taskQueue, other)
      : new YnuoError('different_store', `${describeOtherStore(other, 'serves')} ${remedy}`);

  const listed = (await listWorkers(client, taskQueue)).filter(conflicts);
  if (listed.length > 0) {
    const live = await findLiveWorker(client, taskQueue).catch(() => undefined);
    if (live && conflicts(live)) throw errorFor(live);
    const stranger = listed.find(({ storeId }) => storeId !== store.id);
    if (stranger)
      logger.warn(`${describeOtherStore(stranger, 'lately served')} Tasks that began there can't go on here.`);
  }

  const known = new Set(listed.map((other) => JSON.stringify(other)));
  const closing = new AbortController();
  const recheck = async (): Promise<void> => {
    for (let looks = 0; looks < rechecks.count; ) {
      await sleep(rechecks.interval, undefined, { signal: closing.signal, ref: false });
      const pollers = await listWorkers(client, taskQueue);
      if (!pollers.some((poller) => poller.name === identity && !conflicts(poller))) continue;
      looks += 1;
      const newcomers = pollers.filter((other) => conflicts(other) && !known.has(JSON.stringify(other)));
      // Each side comes to the same verdict. An earlier release never gives way.
      const winner = newcomers.find(
        (other) =>
          Number(other.format ?? 1) < currentFormat || `${other.storeId}${other.database}` < store.id + database,
      );
      if (winner) return stop(errorFor(winner));
    }
  };
  void recheck().catch(() => {});
  cleanUps.push(async () => closing.abort());
  return `${identity}${storeMarker}${store.id}:${currentFormat}:${database}`;
}

/** The check is best effort, so the worker still starts if the server doesn't answer. */
async function listWorkers(client: Client, taskQueue: string): Promise<Poller[]> {
  const identities = await client
    .withDeadline(Date.now() + probeTimeout, () => recentPollers(client, taskQueue))
    .catch(() => []);
  return identities.flatMap((identity) => readIdentity(identity) ?? []);
}

/** Temporal lists a dead poller for minutes, so this starts a workflow and sees which worker runs it. */
async function findLiveWorker(client: Client, taskQueue: string): Promise<Poller | undefined> {
  const probe = await client.workflow.start(serveWorkflowType, {
    workflowId: `ynuo-read:${randomUUID()}`,
    taskQueue,
    args: ['readAftermath', { taskId: '' }],
    workflowExecutionTimeout: 2 * probeTimeout,
  });
  for (const until = Date.now() + probeTimeout; Date.now() < until; await sleep(100)) {
    for (const event of (await probe.fetchHistory()).events ?? []) {
      const turn = event.workflowTaskCompletedEventAttributes ?? event.workflowTaskFailedEventAttributes;
      if (turn?.identity) return readIdentity(turn.identity);
    }
  }
  return undefined;
}
