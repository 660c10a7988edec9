import { existsSync } from 'node:fs';
import { Client } from '@temporalio/client';
import { recordsOf } from '../../client/connection.js';
import { createClient, type YnuoClient } from '../../client/index.js';
import type { Records } from '../../client/records.js';
import { openConnection } from '../../server/connection.js';
import { locateServer, type Server } from '../../server/locate.js';
import { homeFolder } from '../../server/settings.js';
import { serverFile } from '../../server/state.js';
import { type Config, type ConfigOption, findConfig } from '../project/config.js';

/** A command's connection to Temporal. It is never closed, and ends with the process. */
export interface CliContext {
  server: Server;
  temporal: Client;
  ynuo: YnuoClient;
  records: Records;
}

export async function connect(
  config: Config | undefined,
  { start, taskQueue }: { start: boolean; taskQueue?: string },
): Promise<CliContext> {
  const server = await locateServer({ start });
  // A page of a task's history can pass gRPC's default of 4 MB.
  const channelArgs = { 'grpc.max_receive_message_length': -1 };
  const connection = openConnection({ ...server.connection, channelArgs });
  const temporal = new Client({ connection, namespace: server.namespace, dataConverter: config?.dataConverter });
  const ynuo = await createClient({ client: temporal, taskQueue });
  return { server, temporal, ynuo, records: Object.assign(recordsOf(ynuo), { upgradesStore: true }) };
}

export function hasServer(): boolean {
  return existsSync(serverFile(homeFolder(), 'temporal.db'));
}

/** For commands about existing tasks: starts this folder's embedded server only if it has run before. */
export async function connectExisting(options: ConfigOption, taskQueue?: string): Promise<CliContext> {
  return connect(await findConfig(options), { start: hasServer(), taskQueue });
}

export { uiLinkTo } from '../../report/snapshot.js';
