import { defaultTaskQueue } from '../../core/names.js';
import { type ConfigOption, loadConfig } from './config.js';
import { interruption } from './interruption.js';
import { findOwnQueue, withMemberQueues } from './queues.js';
import { connect } from './session.js';
import { note } from './terminal.js';
import { startWorkers } from './workers.js';

export interface ServeOptions extends ConfigOption {
  taskQueue?: string;
}

/** Serves the config's agents until the command is stopped. */
export async function serve(options: ServeOptions, { wholeTeam }: { wholeTeam: boolean }): Promise<void> {
  const { taskQueue = defaultTaskQueue } = options;
  const config = await loadConfig(options);
  const { agents, dataConverter } = config;
  const { server } = await connect(config, { start: true });
  const queues = wholeTeam && server.embedded ? withMemberQueues(agents, taskQueue) : new Map([[taskQueue, agents]]);
  const leftByRun = server.embedded || options.taskQueue ? undefined : findOwnQueue();
  if (leftByRun) queues.set(leftByRun, agents);

  const workers = await startWorkers(queues, { dataConverter });
  const interrupted = interruption();
  note(`Temporal: ${server.connection.address}, namespace ${server.namespace}${server.embedded ? ' (embedded)' : ''}`);
  if (server.uiUrl) note(`Temporal UI: ${server.uiUrl}`);
  for (const [queue, served] of queues)
    note(`Serving ${served.map(({ name }) => name).join(', ')} on the task queue ${queue}`);
  note('Ready. Ctrl-C stops the worker, and open tasks wait for the next one.');
  await Promise.race([interrupted, workers.failure]);
  await workers.stop();
}
