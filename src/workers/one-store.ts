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

const mark = ' ynuo-store:';
const answerTime = 3_000;
/** Workers that start together are in the list of pollers by then. */
const secondLook = 5_000;
const remedy = 'Give all workers of a queue the same YNUO_DATABASE_URL or YNUO_HOME, or use another task queue.';

type Options = Pick<WorkerOptions, 'connection' | 'namespace' | 'identity' | 'dataConverter'>;

/** Refuses a queue that a live worker serves from another store. Returns an identity that names this worker's store. */
export async function joinQueue(
  taskQueue: string,
  store: Store,
  { connection, namespace, dataConverter, identity = `${process.pid}@${hostname()}` }: Options,
  cleanUps: (() => Promise<void>)[],
): Promise<string> {
  const client = new Client({ connection, namespace, dataConverter });
  const { logger } = Runtime.instance();
  const isStranger = (other: string): boolean => other.includes(mark) && !other.endsWith(mark + store.id);
  const strangers = async (): Promise<string[]> => {
    // The check is a courtesy, so a server that won't answer it keeps no worker from starting.
    const pollers = await client
      .withDeadline(Date.now() + answerTime, () => recentPollers(client, taskQueue))
      .catch(() => []);
    return pollers.filter(isStranger);
  };
  const clash = (other: string, serves: string): string =>
    `The worker ${other.split(mark)[0]} ${serves} the task queue "${taskQueue}" from another store than this one, ${store.name}.`;

  const listed = await strangers();
  if (listed[0]) {
    const live = await whoAnswers(client, taskQueue).catch(() => undefined);
    if (live && isStranger(live)) throw new YnuoError('different_store', `${clash(live, 'serves')} ${remedy}`);
    logger.warn(`${clash(listed[0], 'lately served')} Tasks that began there can't go on here.`);
  }

  const timer = setTimeout(async () => {
    const newcomer = (await strangers()).find((other) => !listed.includes(other));
    if (newcomer) logger.error(`${clash(newcomer, 'serves')} ${remedy}`);
  }, secondLook).unref();
  cleanUps.push(async () => clearTimeout(timer));
  return identity + mark + store.id;
}

/** Temporal lists a dead poller for minutes. Only a live one can take a turn of a workflow. */
async function whoAnswers(client: Client, taskQueue: string): Promise<string | undefined> {
  const probe = await client.workflow.start(serveWorkflowType, {
    workflowId: `ynuo-read:${randomUUID()}`,
    taskQueue,
    args: ['readAftermath', { taskId: '' }],
    workflowExecutionTimeout: 2 * answerTime,
  });
  for (const until = Date.now() + answerTime; Date.now() < until; await sleep(100)) {
    for (const event of (await probe.fetchHistory()).events ?? []) {
      const turn = event.workflowTaskCompletedEventAttributes ?? event.workflowTaskFailedEventAttributes;
      if (turn?.identity) return turn.identity;
    }
  }
  return undefined;
}
