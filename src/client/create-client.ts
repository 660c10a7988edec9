import { pathToFileURL } from 'node:url';
import { Client, type ClientOptions } from '@temporalio/client';
import { type DataConverter, defaultDataConverter } from '@temporalio/common';
import { loadDataConverter } from '@temporalio/common/internal/internal-non-workflow';
import { messageOf, YnuoError } from '../core/errors.js';
import { defaultTaskQueue } from '../core/names.js';
import type { Agent } from '../define/agents/agent.js';
import { openConnection } from '../server/connection.js';
import { locateServer, uiUrlSetting } from '../server/locate.js';
import type { SendOptions, StartOptions, YnuoClient } from './client.js';
import { ruleControls } from './controls.js';
import { erase } from './erase/erase.js';
import { listTasks } from './lists/list-tasks.js';
import { listWaits } from './lists/waiting.js';
import { listMessages, listSessions } from './messages.js';
import { checkId, checkMethodOptions, checkRequestOptions, nameOf } from './options/options.js';
import { periodOf } from './options/period.js';
import { readAudit } from './reads/audit.js';
import { OwnStore } from './reads/own-store.js';
import { connectionField, Records } from './reads/records.js';
import { sendMessage } from './task/send.js';
import { startTask } from './task/start.js';
import { TaskHandle } from './task/task-handle.js';

export interface CreateClientOptions {
  /** A Temporal client of your own, which stays yours to close. */
  client?: Client;
  /** Default: `TEMPORAL_ADDRESS`, else the embedded server. */
  address?: string;
  /** Default: `TEMPORAL_NAMESPACE`, else `default`. */
  namespace?: string;
  /** The workers' data folder, with the store and the embedded server. Default: `YNUO_HOME`, else `.ynuo`. */
  home?: string;
  /** The workers' store in Postgres. With false, only `home` is looked at. Default: `YNUO_DATABASE_URL`. */
  databaseUrl?: string | false;
  /** Default: `ynuo`. */
  taskQueue?: string;
  /** For payload codecs. Workers need the same. */
  dataConverter?: ClientOptions['dataConverter'];
}

export async function createClient(options: CreateClientOptions = {}): Promise<YnuoClient> {
  checkMethodOptions('createClient', options);
  const { client, close, uiUrl } = options.client
    ? { client: options.client, close: async () => {}, uiUrl: uiUrlSetting() }
    : await connect(options);
  const records = new Records(client, options.taskQueue ?? defaultTaskQueue, new OwnStore(options));
  return { ...clientOn(records, uiUrl), close: () => records.store.close().finally(close) };
}

export function clientOn(records: Records, uiUrl?: string): YnuoClient {
  const client = records.temporal;
  return {
    ...connectionField({ records, uiUrl }),
    ...ruleControls(records),
    async start(given) {
      checkRequestOptions('start', given);
      const { agent, id, taskQueue = records.taskQueue, ...request } = (given ?? {}) as StartOptions;
      const started = await startTask(records, { ...request, agent: nameOf(agent) }, { id, taskQueue });
      return new TaskHandle(records, started.id, typesOutput(agent), started.confirm);
    },
    async send(given) {
      checkRequestOptions('send', given ?? {});
      const { agent, taskQueue = records.taskQueue, ...message } = given as SendOptions;
      const taskId = await sendMessage(client, taskQueue, { ...message, agent: nameOf(agent) });
      return new TaskHandle(records, taskId, typesOutput(agent));
    },
    async messages(given) {
      checkRequestOptions('messages', given ?? {});
      const { agent, taskQueue = records.taskQueue, ...session } = given;
      return listMessages(records, taskQueue, { ...session, agent: nameOf(agent) });
    },
    async sessions(given = {}) {
      checkRequestOptions('sessions', given);
      const { agent, taskQueue = records.taskQueue, limit = 100, ...owner } = given;
      return listSessions(records, taskQueue, { ...owner, agent: nameOf(agent), limit });
    },
    task(id, none?: unknown) {
      checkMethodOptions('task', none);
      return new TaskHandle(records, checkId('task', id, "a task's ID"));
    },
    async *list(filter = {}) {
      checkMethodOptions('list', filter);
      yield* listTasks(records, { ...filter, agent: nameOf(filter.agent) });
    },
    async *audit(filter = {}) {
      checkMethodOptions('audit', filter);
      const read = await records.ofQueue(filter.taskQueue ?? records.taskQueue);
      yield* readAudit(read, { ...filter, agent: nameOf(filter.agent) });
    },
    async traceCall(requestId, given = {}) {
      checkMethodOptions('traceCall', given);
      checkId('traceCall', requestId, 'a request ID');
      return (await records.ofQueue(given.taskQueue ?? records.taskQueue))('traceCall', { requestId });
    },
    async usage(given = {}) {
      checkMethodOptions('usage', given);
      const { principal, agent, taskQueue = records.taskQueue } = given;
      const read = await records.ofQueue(taskQueue);
      return read('readUsage', { principal, agent: nameOf(agent), ...periodOf(given) });
    },
    async erase(given) {
      checkMethodOptions('erase', given);
      const { principal, taskQueue = records.taskQueue } = given;
      return erase(client, { principal, taskQueue });
    },
    async *waiting(filter = {}) {
      checkMethodOptions('waiting', filter);
      yield* listWaits(records, { ...filter, agent: nameOf(filter.agent) });
    },
    close: () => records.store.close(),
  };
}

/** A plain JSON Schema gives no type. */
function typesOutput(agent: string | Agent | undefined): boolean {
  return typeof agent === 'object' && '~standard' in Object(agent?.output);
}

async function connect({
  address,
  namespace,
  home,
  dataConverter: given,
}: CreateClientOptions): Promise<{ client: Client; close(): Promise<void>; uiUrl?: string }> {
  const dataConverter = await loadConverters(given);
  const server = await locateServer({ address, namespace, home, start: true });
  const connection = openConnection(server.connection);
  const close = (): Promise<void> => connection.close().finally(() => server.release());
  return { client: new Client({ connection, namespace: server.namespace, dataConverter }), close, uiUrl: server.uiUrl };
}

type Converters = ClientOptions['dataConverter'];

/** Temporal loads a converter's file with `require`, which webpack and Turbopack replace with one that finds no file. */
async function loadConverters(given: Converters): Promise<Converters> {
  const { payloadConverterPath, failureConverterPath, ...rest } = (given ?? {}) as DataConverter;
  if (!payloadConverterPath && !failureConverterPath) return given;
  try {
    return loadDataConverter(given as DataConverter);
  } catch {
    return {
      ...defaultDataConverter,
      ...rest,
      payloadCodecs: rest.payloadCodecs ?? [],
      ...(payloadConverterPath && {
        payloadConverter: await importConverter('payloadConverter', payloadConverterPath),
      }),
      ...(failureConverterPath && {
        failureConverter: await importConverter('failureConverter', failureConverterPath),
      }),
    } as Converters;
  }
}

async function importConverter(name: string, path: string): Promise<unknown> {
  try {
    const module = await import(
      /* webpackIgnore: true */ /* turbopackIgnore: true */ /* @vite-ignore */ pathToFileURL(path).href
    );
    const converter = module[name] ?? module.default?.[name];
    if (!converter) throw new Error(`It has no export named "${name}"`);
    return converter;
  } catch (cause) {
    const remedy = 'Give the path of a JavaScript file that is deployed beside the program, and not bundled into it.';
    const hint = name === 'failureConverter' ? ' To encrypt failures, payloadCodecs alone are enough.' : '';
    throw new YnuoError(
      'invalid_options',
      `Cannot load the ${name}Path ${path} (${messageOf(cause)}). ${remedy}${hint}`,
      { cause },
    );
  }
}
