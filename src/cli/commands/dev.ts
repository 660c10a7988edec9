import { YnuoError } from '../../core/errors.js';
import { abilities } from '../../http/console-options.js';
import { currentUser } from '../arguments/verdicts.js';
import { runWorkerProcess, type WorkerProcessOptions } from '../running/run-worker-process.js';
import { serveConsole } from '../running/serve-console.js';

interface Options extends WorkerProcessOptions {
  console: boolean;
  consolePort?: number;
  permission?: string[];
}

export default function dev(options: Options): Promise<number> {
  const { consolePort: port, permission: permissions, taskQueue } = options;
  if (port !== undefined && !(Number.isInteger(port) && port >= 0 && port <= 65_535))
    throw new YnuoError('bad_usage', '--console-port takes a port from 1 to 65535, or 0 for any free one.');
  const user = { principal: { id: currentUser(), permissions }, scope: 'all', can: abilities } as const;
  return runWorkerProcess(options, {
    wholeTeam: true,
    defaultDrain: '3s',
    serveConsole: options.console
      ? ({ ynuo, server }, agents) => serveConsole({ client: ynuo, agents, taskQueue, uiUrl: server.uiUrl }, user, port)
      : undefined,
  });
}
