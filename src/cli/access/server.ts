import { existsSync } from 'node:fs';
import { Client } from '@temporalio/client';
import { listWorkers } from '../../client/temporal/workers.js';
import { YnuoError } from '../../core/errors.js';
import { openConnection } from '../../server/connection.js';
import { locateServer, type Server } from '../../server/locate.js';
import { homeFolder } from '../../server/settings.js';
import { serverFile } from '../../server/state.js';
import type { Config } from '../project/config.js';

export function temporalClient({ connection, namespace }: Server, config?: Config): Client {
  // A page of a task's history can pass gRPC's default of 4 MB.
  const channelArgs = { 'grpc.max_receive_message_length': -1 };
  const dataConverter = config?.dataConverter;
  return new Client({ connection: openConnection({ ...connection, channelArgs }), namespace, dataConverter });
}

export function hasServer(): boolean {
  return existsSync(serverFile(homeFolder(), 'temporal.db'));
}

/** A command may have to read a store of an earlier format with no worker, but must not upgrade it under the old ones. */
export async function refuseUpgradeInUse(taskQueues: string[], storeId: string): Promise<void> {
  const server = await locateServer({ start: false }).catch(() => undefined);
  if (!server) return;
  const temporal = temporalClient(server);
  const workers = await Promise.all([...new Set(taskQueues)].map((queue) => listWorkers(temporal, queue)));
  if (!workers.flat().some((worker) => worker.storeId === storeId)) return;
  throw new YnuoError(
    'older_worker',
    'The store has an earlier format, and workers still use it. Upgrade them first. If they have just stopped, try again in two minutes.',
  );
}
