import { existsSync } from 'node:fs';
import { Client, Connection } from '@temporalio/client';
import { createClient, type Task, type YnuoClient } from '../../client/index.js';
import { locateServer, type Server } from '../../server/locate.js';
import { homeFolder } from '../../server/settings.js';
import { serverFile } from '../../server/state.js';
import { type Config, type ConfigOption, findConfig } from '../project/config.js';

/** A command's way to Temporal. It ends with the process. */
export interface Session {
  server: Server;
  temporal: Client;
  ynuo: YnuoClient;
}

export async function connect(config: Config | undefined, { start }: { start: boolean }): Promise<Session> {
  const server = await locateServer({ start });
  const connection = Connection.lazy(server.connection);
  const temporal = new Client({ connection, namespace: server.namespace, dataConverter: config?.dataConverter });
  return { server, temporal, ynuo: await createClient({ client: temporal }) };
}

export function hasServer(): boolean {
  return existsSync(serverFile(homeFolder(), 'temporal.db'));
}

/** For commands about existing tasks: wakes this folder's server if it has one, and makes none. */
export async function rejoin(options: ConfigOption): Promise<Session> {
  return connect(await findConfig(options), { start: hasServer() });
}

export async function openTask(id: string, options: ConfigOption): Promise<Task> {
  return (await rejoin(options)).ynuo.task(id);
}

export function linkTo({ uiUrl, namespace }: Server, taskId: string): string | undefined {
  return uiUrl && `${uiUrl}/namespaces/${encodeURIComponent(namespace)}/workflows/${encodeURIComponent(taskId)}`;
}
