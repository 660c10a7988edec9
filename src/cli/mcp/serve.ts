import { Socket } from 'node:net';
import { StdioServerTransport, serveStdio } from '@modelcontextprotocol/server/stdio';
import { YnuoError } from '../../core/errors.js';
import { defaultTaskQueue } from '../../core/names.js';
import { quote, suggest } from '../../core/suggest.js';
import type { Agent } from '../../define/agents/agent.js';
import { checkAgents } from '../../define/agents/define-agent.js';
import { note } from '../../platform/terminal/output.js';
import { oneLine } from '../../platform/terminal/text.js';
import { waitForInterrupt } from '../../platform/terminal/wait-for-interrupt.js';
import type { WorkerGroup } from '../../workers/worker-group.js';
import { connect } from '../access/connect.js';
import { connectToServe } from '../access/connect-to-serve.js';
import { type RequestOptions, readRequest } from '../arguments/request.js';
import { type Config, loadConfig } from '../project/config.js';
import { chooseQueues } from '../project/queues.js';
import { surviveStrayErrors } from '../running/stray-errors.js';
import type { McpCaller } from './caller-tasks.js';
import { readHttpOptions, serveOnHttp } from './http.js';
import { logError } from './reports.js';
import { createServer, type Service, toolsFor } from './server.js';

export interface McpOptions
  extends Pick<RequestOptions, 'config' | 'principal' | 'permission' | 'context' | 'limit' | 'taskQueue'> {
  agent?: string[];
  http?: string;
  allowHost?: string[];
  worker: boolean;
  /** The descriptor on which to speak stdio. Only `relayToChild` sets it. */
  channel?: number;
}

/** Time after the drain to report the last calls to Temporal and close. */
const closeTimeout = 8_000;

/** Serves the config's agents until the client leaves stdio, or the command is stopped. */
export async function serve(options: McpOptions): Promise<void> {
  const config = await loadConfig(options);
  checkAgents(config.agents);
  const tools = await toolsFor(chosenAgents(config, options.agent));
  const { principal, context, limits } = await readRequest('A goal', { ...options, agent: undefined });
  const caller = { principal, context };
  const http =
    options.http === undefined ? undefined : readHttpOptions({ ...options, http: options.http }, config, caller);

  const { server, records } = await (options.worker
    ? connectToServe(config, options.taskQueue)
    : connect(config, { start: true }));
  const named = options.taskQueue ?? (options.worker ? undefined : defaultTaskQueue);
  const { taskQueue, queues } = chooseQueues(config.agents, server, named);
  const workers = lazyWorkers(config, options.worker ? queues : undefined);
  const service = { records, taskQueue, limits, tools, ready: workers.start };
  const serving = `Serving ${tools.map(({ name }) => name).join(', ')}`;
  const stopped = Promise.race([waitForInterrupt(), workers.failure]);
  surviveStrayErrors(logError);
  try {
    if (!http) {
      note(`${serving} on stdio, with the task queue ${oneLine(taskQueue)}`);
      return void (await Promise.race([serveOnStdio(service, caller, options.channel as number), stopped]));
    }
    const { server: listener, url } = await serveOnHttp(service, http);
    await Promise.race([workers.start(), stopped]);
    note(`${serving} at ${url}, with the task queue ${oneLine(taskQueue)}`);
    await stopped.finally(() => listener.close().closeAllConnections());
  } finally {
    await workers.stop();
  }
}

function chosenAgents({ agents }: Config, names: string[] | undefined): Agent[] {
  const known = agents.map(({ name }) => name);
  const unknown = names?.find((name) => !known.includes(name));
  if (unknown !== undefined)
    throw new YnuoError('unknown_agent', `There is no agent ${quote(unknown)}.${suggest(unknown, known)}`);
  return [...new Set(agents)].filter(({ name }) => names?.includes(name) ?? true);
}

interface LazyWorkers {
  start(): Promise<unknown>;
  /** Rejects when the workers fail, or fail to start. */
  failure: Promise<never>;
  stop(): Promise<void>;
}

function lazyWorkers({ dataConverter, workerOptions }: Config, queues?: Map<string, Agent[]>): LazyWorkers {
  let started: Promise<WorkerGroup> | undefined;
  let fail: (error: unknown) => void;
  return {
    failure: new Promise((_, reject) => {
      fail = reject;
    }),
    async start() {
      if (queues && !started) {
        started = import('../../workers/worker-group.js').then(({ startQuietWorkers }) =>
          startQuietWorkers(queues, { dataConverter, workerOptions }),
        );
        started.then(({ failure }) => failure).catch(fail);
      }
      return started;
    },
    async stop() {
      const group = await started?.catch(() => undefined);
      await group?.stop(group.maxDrainTime + closeTimeout);
    },
  };
}

/** Serves one client on the descriptor that `relayToChild` has opened. Resolves when the client has gone. */
function serveOnStdio(service: Service, caller: McpCaller, channel: number): Promise<void> {
  const socket = new Socket({ fd: channel });
  const transport = new StdioServerTransport(socket, socket);
  serveStdio(() => createServer(service, () => caller), { transport, onerror: logError });
  const { onmessage, onclose } = transport;
  transport.onmessage = (message) => {
    // A client may start a process only to ask for its versions, and kill it. That one must not take up any task.
    if (!('method' in message && message.method === 'server/discover')) service.ready().catch(() => {});
    onmessage?.(message);
  };
  return new Promise((resolve) => {
    transport.onclose = () => {
      onclose?.();
      resolve();
    };
  });
}
