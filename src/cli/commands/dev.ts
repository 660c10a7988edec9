import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { getRequestListener } from '@hono/node-server';
import { messageOf, YnuoError } from '../../core/errors.js';
import { createConsoleHandler } from '../../http/console/create-console.js';
import { abilities } from '../../http/console/options.js';
import type { ConsoleOptions, ConsoleUser } from '../../http/index.js';
import { digestText } from '../../platform/digest.js';
import { currentUser } from '../arguments/values.js';
import { runWorkerProcess, type WorkerProcessOptions } from './worker.js';

interface Options extends WorkerProcessOptions {
  console: boolean;
  consolePort?: number;
  permission?: string[];
}

export function dev(options: Options): Promise<number> {
  const { consolePort: port, permission: permissions, taskQueue } = options;
  if (port !== undefined && !(Number.isInteger(port) && port >= 0 && port <= 65_535))
    throw new YnuoError('bad_usage', '--console-port takes a port from 1 to 65535, or 0 for any free one.');
  const user = { principal: { id: currentUser(), permissions }, scope: 'all', can: abilities } as const;
  return runWorkerProcess(options, {
    wholeTeam: true,
    defaultDrain: '3s',
    serveConsole: options.console
      ? ({ ynuo }, agents) => serveConsole({ client: ynuo, agents, taskQueue }, user, port)
      : undefined,
  });
}

const usualPort = 8234;
const loopbackHost = /^(127\.0\.0\.1|localhost|\[::1\])(:\d+)?$/i;

/** Serves the console on loopback until the process ends. Without `port`, on the usual one or else a free one. */
async function serveConsole(
  options: Omit<ConsoleOptions, 'authorize'>,
  user: ConsoleUser,
  port?: number,
): Promise<string> {
  // Other users of the machine can reach the port. A cookie would go to their ports too, so it stays in the path.
  const token = randomBytes(16).toString('hex');
  const handler = createConsoleHandler({ ...options, authorize: () => user }, { mayApproveOwn: true });
  const guarded = (request: Request): Response | Promise<Response> =>
    digestText(new URL(request.url).pathname.replaceAll('/', '')) === digestText(token)
      ? handler(request)
      : new Response('Open the link that `ynuo dev` has printed. Each start prints a new one.', { status: 401 });
  const listener = getRequestListener(guarded, { overrideGlobalObjects: false });
  const server = createServer((request, response) => {
    // A site that points its own name at 127.0.0.1 would count as the same origin, but can't choose the Host header.
    if (loopbackHost.test(request.headers.host ?? '')) return void listener(request, response);
    response.writeHead(403, { 'content-type': 'text/plain' }).end('Open the console at 127.0.0.1 or localhost.');
  }).unref();
  const listen = (on: number): Promise<unknown> => once(server.listen(on, '127.0.0.1'), 'listening');
  try {
    await (port === undefined ? listen(usualPort).catch(() => listen(0)) : listen(port));
  } catch (error) {
    throw new YnuoError(
      'bad_usage',
      `Cannot serve the console (${messageOf(error)}). Give --console-port a free port.`,
    );
  }
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}/${token}/`;
}
