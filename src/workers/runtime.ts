import { setTimeout as sleep } from 'node:timers/promises';
import type { Client } from '@temporalio/client';
import { z } from 'zod';
import { messageOf } from '../core/errors.js';
import { defaultLiveness } from '../core/limits.js';
import { defaultTaskQueue } from '../core/names.js';
import type { Duration } from '../core/plans/plan.js';
import type { Agent } from '../define/agents/agent.js';
import { unavailableSources } from '../define/agents/available-tools.js';
import { closeAgents, loadAgents } from '../define/agents/load-agent.js';
import * as is from '../platform/options.js';
import { scrub } from '../platform/redaction/scrub.js';
import { readDatabaseUrl } from '../platform/store/database/database-url.js';
import { postgresSchema } from '../platform/store/database/dialect.js';
import type { QueueCheck } from '../platform/store/migrations/migrations.js';
import { countErasures, openStore, type Store } from '../platform/store/store.js';
import { flushLastSpans } from '../platform/tracing.js';
import { callUserSync } from '../platform/user-code.js';
import type { Runtime } from '../runtime/task-context.js';
import { createHome, homeFolder, livenessSetting, setting } from '../server/settings.js';
import { WorkerLease } from './lease.js';
import { TakeOver } from './take-over.js';

export interface ActivitiesOptions {
  agents: Agent[];
  /** Default: `ynuo`. */
  taskQueue?: string;
  /** The data folder. Default: `YNUO_HOME`, else `.ynuo`. */
  home?: string;
  /** A Postgres URL for the store, or `false` for SQLite in the data folder. Default: `YNUO_DATABASE_URL`, else `false`. */
  databaseUrl?: string | false;
  /** How long this worker may show no sign of life before others take over. Default: `YNUO_LIVENESS`, else 2 s. */
  liveness?: Duration;
  /** Called with each piece of a task's final answer as the model writes it. `restart` voids the earlier pieces. */
  onAnswerText?(update: { taskId: string; text: string; restart?: boolean }): void;
}

export const activitiesFields: is.Shape<keyof ActivitiesOptions> = {
  // Checked as they are loaded.
  agents: is.anything,
  taskQueue: is.filledText,
  home: is.text,
  databaseUrl: is.text.or(z.literal(false)),
  // Checked where it is read, as its environment variable is.
  liveness: is.anything,
  onAnswerText: is.callable,
};

const watchInterval = 1_000;
const watchers = new WeakMap<Store, () => void>();

export async function openRuntime(
  {
    agents,
    taskQueue = defaultTaskQueue,
    home,
    databaseUrl = setting('YNUO_DATABASE_URL'),
    onAnswerText,
    rehearsal,
  }: ActivitiesOptions & Pick<Runtime, 'rehearsal'>,
  checkQueues?: QueueCheck,
): Promise<Runtime> {
  const loaded = await loadAgents(agents, { taskQueue, allowUnavailable: true });
  for (const { outage } of new Set([...loaded.values()].flatMap(unavailableSources))) {
    const message = scrub(`${outage}\nThe worker starts without its tools, and keeps trying.`);
    process.emitWarning(message, { type: 'YnuoWarning', code: 'mcp_unavailable' });
  }
  try {
    // With Postgres a worker writes no file, and may run on a read-only file system.
    if (!databaseUrl) createHome(homeFolder(home));
    const runtime = {
      agents: loaded,
      rehearsal,
      store: await openStore(homeFolder(home), databaseUrl || undefined, checkQueues),
      onAnswerText: onAnswerText && named(onAnswerText),
    };
    watchers.set(runtime.store, watchStore(runtime));
    return runtime;
  } catch (error) {
    await closeAgents(loaded);
    throw error;
  }
}

/** Hears of the erasures that others have served, and dates a restart of Postgres, until the returned function is called. */
function watchStore(runtime: Runtime): () => void {
  const stopping = new AbortController();
  let seen: number | undefined;
  const look = async (): Promise<void> => {
    const erasures = await countErasures(runtime.store.db);
    // Its module comes with the activities, which a worker loads last.
    if (erasures !== (seen ?? erasures)) (await import('../agent/tenants/caches.js')).clearCaches(runtime);
    seen = erasures;
    await runtime.store.replacedAt();
  };
  const keepLooking = async (): Promise<void> => {
    // The health check and the tasks report what is wrong with the store.
    for (; ; await sleep(watchInterval, undefined, { ref: false, signal: stopping.signal }))
      await look().catch(() => {});
  };
  void keepLooking().catch(() => {});
  return () => stopping.abort();
}

/** Gives the runtime a lease, and takes over from dead workers, until the returned function is called. */
export function keepLease(
  runtime: Runtime,
  { taskQueue = defaultTaskQueue, home, databaseUrl = setting('YNUO_DATABASE_URL'), liveness }: ActivitiesOptions,
  client: () => Client,
  who: { id: string; namespace: string; identity?: string },
): { posted: Promise<unknown>; close(): Promise<void> } {
  const place = databaseUrl
    ? { connectionString: readDatabaseUrl(databaseUrl).connectionString, table: `${postgresSchema}.leases` }
    : { folder: homeFolder(home) };
  const own = { ...who, taskQueue, liveness: livenessSetting(liveness) ?? defaultLiveness };
  const lease = new WorkerLease(place, own);
  const takeOver = new TakeOver(lease, runtime.store, client);
  runtime.lease = lease;
  return { posted: lease.renew(), close: () => takeOver.close().then(() => lease.close()) };
}

export async function closeRuntime({ agents, store }: Runtime): Promise<void> {
  watchers.get(store)?.();
  await flushLastSpans();
  await closeAgents(agents);
  await store.close();
}

/** The listener is not awaited, so that a slow one holds up no task. Its rejection can then only be reported. */
function named(listener: NonNullable<Runtime['onAnswerText']>): Runtime['onAnswerText'] {
  return (update) =>
    callUserSync('the "onAnswerText" function', () => {
      Promise.resolve(listener(update)).catch((error) => {
        const message = scrub(`The "onAnswerText" function failed: ${messageOf(error)}`);
        process.emitWarning(message, { type: 'YnuoWarning', code: 'callback_failed' });
      });
    });
}
