import { randomUUID } from 'node:crypto';
import { rmSync } from 'node:fs';
import { mkdtemp } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createClient, type YnuoClient } from '../client/index.js';
import * as is from '../platform/options.js';
import { workerFields } from '../workers/create-worker.js';
import { type CreateWorkerOptions, createWorker } from '../workers/index.js';

export interface TestEnvironment {
  client: YnuoClient;
  taskQueue: string;
  /** The temporary data folder, which `close` removes. */
  home: string;
  close(): Promise<void>;
}

/** A worker and a client with a store and a task queue of their own, on `TEMPORAL_ADDRESS` or a fresh embedded server. */
export async function createTestEnvironment(
  options: Omit<CreateWorkerOptions, 'home' | 'connection'>,
): Promise<TestEnvironment> {
  const { home: _home, connection: _connection, ...fields } = workerFields;
  is.checkOptions('createTestEnvironment', options, is.options(fields, 'agents'));
  const home = await mkdtemp(join(tmpdir(), 'ynuo-test-'));
  const removeHome = (): void => {
    process.off('exit', removeHome);
    rmSync(home, { recursive: true, force: true, maxRetries: 5 });
  };
  const { taskQueue = `test-${randomUUID()}`, address, namespace, dataConverter } = options;
  // YNUO_DATABASE_URL may name a real database, so only an explicit option puts a test's data in Postgres.
  const { databaseUrl = false } = options;
  const unobserved = { healthAddress: false, metricsAddress: false } as const;
  const worker = await createWorker({ ...unobserved, ...options, home, taskQueue, databaseUrl }).catch((error) => {
    removeHome();
    throw error;
  });
  const client = await createClient({ address, namespace, dataConverter, home, taskQueue, databaseUrl });
  // SIGINT and SIGTERM stop the worker alone, and an open client would then wait for a result for ever.
  const closed = worker.run().finally(() => {
    // A call that fails because its client closes may end the program at once.
    process.once('exit', removeHome);
    return client.close().finally(removeHome);
  });
  closed.catch(() => {});
  const close = async (): Promise<void> => {
    await Promise.all([worker.shutdown(), closed]);
  };
  return { client, taskQueue, home, close };
}
