import type { Client } from '@temporalio/client';
import { clientOn } from '../../client/create-client.js';
import type { YnuoClient } from '../../client/index.js';
import { checkMethodOptions } from '../../client/options/options.js';
import { Records } from '../../client/reads/records.js';
import { defaultTaskQueue } from '../../core/names.js';
import { locateServer, type Server } from '../../server/locate.js';
import { type Config, type ConfigOption, findConfig } from '../project/config.js';
import { hasServer, temporalClient } from './server.js';
import { ownStore } from './store.js';

/** A command's connection to Temporal. It is never closed, and ends with the process. */
export interface CliContext {
  server: Server;
  temporal: Client;
  ynuo: YnuoClient;
  records: Records;
}

export async function connect(
  config: Config | undefined,
  { start, taskQueue = defaultTaskQueue }: { start: boolean; taskQueue?: string },
): Promise<CliContext> {
  checkMethodOptions('createClient', { taskQueue });
  const server = await locateServer({ start });
  const temporal = temporalClient(server, config);
  const records = new Records(temporal, taskQueue, ownStore());
  return { server, temporal, records, ynuo: clientOn(records, server.uiUrl) };
}

/** For commands about existing tasks: starts this folder's embedded server only if it has run before. */
export async function connectExisting(options: ConfigOption, taskQueue?: string): Promise<CliContext> {
  return connect(await findConfig(options), { start: hasServer(), taskQueue });
}
