import { defaultTaskQueue } from '../../core/names.js';
import type { Duration } from '../../core/plans/plan.js';
import type { Agent } from '../../define/agents/agent.js';
import { note } from '../../platform/terminal/output.js';
import { waitForInterrupt } from '../../platform/terminal/wait-for-interrupt.js';
import { drainTimeout, listenAddress, logLevel } from '../../workers/settings.js';
import { hasRuntime, startTelemetry } from '../../workers/telemetry.js';
import { runWorkers } from '../../workers/worker-group.js';
import type { CliContext } from '../access/connect.js';
import { connectToServe } from '../access/connect-to-serve.js';
import { type ConfigOption, loadConfig } from '../project/config.js';
import { findOwnQueue, withMemberQueues } from '../project/queues.js';
import { surviveStrayErrors } from '../running/stray-errors.js';

export interface WorkerProcessOptions extends ConfigOption {
  taskQueue?: string;
}

interface Role {
  wholeTeam: boolean;
  defaultDrain: Duration;
  /** Returns the console's address. */
  serveConsole?(context: CliContext, agents: Agent[]): Promise<string>;
}

/** Time after the drain to report the last calls to Temporal and close. */
const closeTimeout = 8_000;

/** Serves the config's agents until the command is stopped. Returns the exit status. */
export async function runWorkerProcess(
  options: WorkerProcessOptions,
  { wholeTeam, defaultDrain, serveConsole }: Role,
): Promise<number> {
  const { taskQueue = defaultTaskQueue } = options;
  const config = await loadConfig(options);
  const { agents, dataConverter, workerOptions } = config;
  const drain = drainTimeout(undefined, defaultDrain);
  const health = listenAddress('health');
  const metrics = listenAddress('metrics');
  const ownsRuntime = !hasRuntime();
  const logger = await startTelemetry(logLevel() ?? 'INFO', { metrics, shutdownSignals: [] });
  surviveStrayErrors((message) => logger.error(message));
  const say = process.stderr.isTTY ? note : (text: string): void => logger.info(text);

  const context = await connectToServe(config, taskQueue);
  const { server } = context;
  const consoleUrl = await serveConsole?.(context, agents);
  const queues = wholeTeam && server.embedded ? withMemberQueues(agents, taskQueue) : new Map([[taskQueue, agents]]);
  const leftByRun = server.embedded || options.taskQueue ? undefined : findOwnQueue();
  if (leftByRun) queues.set(leftByRun, agents);

  const workers = await runWorkers(queues, { dataConverter, workerOptions, drainTimeout: drain });
  const interrupted = waitForInterrupt();
  say(`Temporal: ${server.connection.address}, namespace ${server.namespace}${server.embedded ? ' (embedded)' : ''}`);
  if (server.uiUrl) say(`Temporal UI: ${server.uiUrl}`);
  if (consoleUrl) say(`Console: ${consoleUrl}`);
  if (health) say(`Health: http://${health.text}/health`);
  if (metrics && ownsRuntime) say(`Metrics: http://${metrics.text}/metrics`);
  for (const [queue, served] of queues)
    say(`Serving ${served.map(({ name }) => name).join(', ')} on the task queue ${queue}`);
  say('Ready. Ctrl-C stops the worker, and open tasks wait for the next one.');
  await Promise.race([interrupted, workers.failure]);

  const stopped = workers.stop(workers.maxDrainTime + closeTimeout);
  say(`Draining: running calls get ${drain / 1_000} s, and writes their own timeouts. A second signal stops at once.`);
  if (await stopped) {
    say('Stopped.');
    return 0;
  }
  logger.error('The drain ran out of time. Another worker will take up what was running, as after a crash.');
  return 1;
}

export function worker(options: WorkerProcessOptions): Promise<number> {
  // With the time to close, this fits into the 30 s that Kubernetes allows.
  return runWorkerProcess(options, { wholeTeam: false, defaultDrain: '20s' });
}
