import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Client } from '@temporalio/client';
import type { DataConverter } from '@temporalio/common';
import { NativeConnection } from '@temporalio/worker';
import { createClient, type YnuoClient } from '../client/index.js';
import type { Agent } from '../define/agents/agent.js';
import type { Rehearsal } from '../runtime/rehearsal.js';
import { openConnection } from '../server/connection.js';
import { locateServer } from '../server/locate.js';
import { startQuietWorkers, type WorkerGroup } from '../workers/worker-group.js';

/** What all runs of an evaluation share. */
export interface Sandbox {
  folder: string;
  /** A client of the store in `home`. */
  connect(taskQueue: string, home: string): Promise<YnuoClient>;
  /** Starts a worker whose store is a file in `home`, whatever database the environment names. */
  startWorker(agents: Agent[], taskQueue: string, home: string, rehearsal: Rehearsal): Promise<WorkerGroup>;
}

/** Works in a temporary folder, on `TEMPORAL_ADDRESS` or else on an embedded server of that folder. */
export async function inSandbox<T>(
  dataConverter: DataConverter | undefined,
  work: (sandbox: Sandbox) => Promise<T>,
): Promise<T> {
  const folder = await mkdtemp(join(tmpdir(), 'ynuo-eval-'));
  const cleanUps = [(): Promise<void> => rm(folder, { recursive: true, force: true, maxRetries: 5 })];
  try {
    const server = await locateServer({ home: folder, start: true });
    const { namespace } = server;
    const forClient = openConnection(server.connection);
    cleanUps.unshift(() => forClient.close(), server.release);
    // With no queue this only sets up Temporal's runtime, which a connection would do with noisy defaults.
    await startQuietWorkers(new Map(), {});
    const connection = await NativeConnection.connect(server.connection);
    cleanUps.unshift(() => connection.close());
    const client = new Client({ connection: forClient, namespace, dataConverter });
    const connect: Sandbox['connect'] = (taskQueue, home) =>
      createClient({ client, taskQueue, home, databaseUrl: false });
    const shared = { connection, namespace, dataConverter, databaseUrl: false } as const;
    const startWorker: Sandbox['startWorker'] = (agents, taskQueue, home, rehearsal) =>
      startQuietWorkers(new Map([[taskQueue, agents]]), { ...shared, home, rehearsal });
    return await work({ folder, connect, startWorker });
  } finally {
    for (const cleanUp of cleanUps) await cleanUp().catch(() => {});
  }
}
