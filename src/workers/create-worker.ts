import { Client } from '@temporalio/client';
import { NativeConnection, Worker, type WorkerOptions } from '@temporalio/worker';
import type { Activities } from '../activities/index.js';
import { messageOf, YnuoError } from '../core/errors.js';
import { asSentence } from '../core/json.js';
import { maxSilence } from '../core/limits.js';
import { defaultTaskQueue } from '../core/names.js';
import type { Duration } from '../core/plans/plan.js';
import type { Tool } from '../define/tools/tool.js';
import { timeoutOf } from '../define/tools/tool-policy.js';
import * as is from '../platform/options.js';
import type { Rehearsal } from '../runtime/rehearsal.js';
import type { Runtime } from '../runtime/task-context.js';
import { locateServer, serverAddress } from '../server/locate.js';
import { livenessSetting, setting } from '../server/settings.js';
import { checkNoOlderWorkers, checkSharedStore } from './check-shared-store.js';
import { reportGauges } from './gauges.js';
import { healthCheck, serveHealth } from './health.js';
import { newLeaseId } from './lease.js';
import { type ActivitiesOptions, activitiesFields, closeRuntime, keepLease, openRuntime } from './runtime.js';
import { drainTimeout, listenAddress, logLevel } from './settings.js';
import { startTelemetry } from './telemetry.js';
import { prebuiltActivityTypes, temporalOptions } from './temporal-options.js';
import { wakeOldTasks } from './wake-old-tasks.js';

export interface CreateWorkerOptions extends ActivitiesOptions {
  /** Default: `TEMPORAL_ADDRESS`, else the embedded server. */
  address?: string;
  /** Default: `TEMPORAL_NAMESPACE`, else `default`. */
  namespace?: string;
  /** A connection of your own, which stays yours to close. */
  connection?: NativeConnection;
  /** For payload codecs. Clients need the same. */
  dataConverter?: WorkerOptions['dataConverter'];
  /** Temporal's own options, which override Ynuo's. Activities are added to Ynuo's. */
  workerOptions?: Partial<WorkerOptions>;
  /** How long running calls get at shutdown. A write gets its own timeout. Default: `YNUO_DRAIN_TIMEOUT`, else 3 s. */
  drainTimeout?: Duration;
  /** Where to serve `/health`, as `host:port` or a port on loopback. Default: `YNUO_HEALTH_ADDRESS`, else nowhere. */
  healthAddress?: string | false;
  /** Where to serve `/metrics`, unless the process has a Temporal Runtime. Default: `YNUO_METRICS_ADDRESS`, else nowhere. */
  metricsAddress?: string | false;
}

export const workerFields: is.Shape<keyof CreateWorkerOptions> = {
  ...activitiesFields,
  address: is.text,
  namespace: is.text,
  connection: is.object,
  dataConverter: is.object,
  workerOptions: is.object,
  // These are checked where they are read, as their environment variables are.
  drainTimeout: is.anything,
  healthAddress: is.anything,
  metricsAddress: is.anything,
};

/** Every worker with a resource polls it, so that no resource depends on the queue of the task that needed it first. */
const resourceQueue = 'ynuo-resources';

export async function createWorker(options: CreateWorkerOptions): Promise<YnuoWorker> {
  is.checkOptions('createWorker', options, is.options(workerFields, 'agents'));
  const metrics = listenAddress('metrics', options.metricsAddress);
  const level = logLevel() ?? 'WARN';
  return (await openWorker(options, () => startTelemetry(level, { metrics }))).worker;
}

/**
 * `beforeConnecting` is the place to install a Runtime: one keeps the process alive until a connection closes or fails.
 * `maxDrainTime` is the time after which no call can still be running.
 */
export async function openWorker(
  options: CreateWorkerOptions & { rehearsal?: Rehearsal },
  beforeConnecting?: () => Promise<unknown>,
): Promise<{ worker: YnuoWorker; maxDrainTime: number }> {
  const { taskQueue = defaultTaskQueue, dataConverter, workerOptions = {} } = options;
  const health = listenAddress('health', options.healthAddress);
  const drain = drainTimeout(options.drainTimeout, '3s');
  const liveness = livenessSetting(options.liveness) ?? 0;
  // A missing address is refused before a store is made.
  if (!options.connection) serverAddress(options.address);
  const cleanUps: (() => Promise<void>)[] = [];
  const close = async (): Promise<void> => {
    for (const cleanUp of cleanUps.splice(0).reverse()) await cleanUp();
  };
  // Only an upgrade needs Temporal before the store is open.
  let connected: ReturnType<typeof connect> | undefined;
  const server = (): ReturnType<typeof connect> => {
    connected ??= connect(options, cleanUps, beforeConnecting);
    return connected;
  };
  const runtime = await openRuntime(options, async (queues, storeId) =>
    checkNoOlderWorkers([taskQueue, ...queues], storeId, { ...(await server()), dataConverter, ...workerOptions }),
  ).catch(async (error) => {
    await close();
    throw error;
  });
  cleanUps.unshift(() => closeRuntime(runtime));
  const workers: Worker[] = [];
  const { worker, fail } = combineWorkers(workers, close);
  runtime.isDraining = () => workers.some((each) => each.getState() !== 'RUNNING');
  try {
    // Before any worker exists, so that one whose port is taken never polls.
    if (health) cleanUps.push(await serveHealth(health, healthCheck(workers, runtime.store)));
    const shared = await temporalOptions({
      ...(await server()),
      dataConverter,
      shutdownGraceTime: drain,
      ...workerOptions,
    });
    const id = newLeaseId();
    shared.identity = `${await checkSharedStore(taskQueue, runtime.store, shared, cleanUps, fail)}:${id}`;
    const { connection, namespace, identity } = shared;
    const client = new Client({ connection, namespace });
    const lease = keepLease(runtime, options, () => client, { id, identity, namespace: client.options.namespace });
    cleanUps.push(lease.close);
    if (liveness > maxSilence) runtime.heartbeatTimeout = liveness;
    const activities = { ...workerOptions.activities, ...(await loadInBackground(runtime)) };
    // An MCP server that is down now adds its tools later.
    const tools = (): Tool[] => [...runtime.agents.values()].flatMap((agent) => [...agent.tools.values()]);
    workers.push(await create({ ...shared, taskQueue, activities }));
    const { clockActivity } = await import('../activities/index.js');
    runtime.activitySlots = shared.maxConcurrentActivityTaskExecutions;
    if (tools().some((tool) => tool.resource)) {
      runtime.resourceQueue = resourceQueue;
      workers.push(
        await create({
          ...shared,
          taskQueue: resourceQueue,
          activities: clockActivity,
          enableNonLocalActivities: false,
          nexusServices: undefined,
        }),
      );
    }
    await lease.posted;
    cleanUps.push(reportGauges(runtime, () => client, { namespace: client.options.namespace, taskQueue }));
    cleanUps.push(wakeOldTasks(runtime.store.tasks, taskQueue, shared));
    return {
      worker,
      get maxDrainTime() {
        // Neither a write nor a local read is stopped at shutdown.
        const timeouts = tools()
          .filter((tool) => tool.effect !== 'read' || tool.local)
          .map(timeoutOf);
        return Math.max(workers[0]?.options.shutdownGraceTimeMs ?? drain, ...timeouts);
      },
    };
  } catch (error) {
    await worker.shutdown().catch(() => {});
    throw error;
  }
}

/** The activities are half of a worker's code. They load while Temporal starts the sandbox, which needs only their names. */
async function loadInBackground(runtime: Runtime): Promise<Activities> {
  const loading = import('../activities/index.js').then(({ activitiesFor }) => activitiesFor(async () => runtime));
  const types = prebuiltActivityTypes();
  if (!types) return loading;
  // The caller awaits the module before it polls, and gets its error then.
  loading.catch(() => {});
  return Object.fromEntries(types.map((type) => [type, async (input) => (await loading)[type]?.(input)]));
}

function create(options: WorkerOptions): Promise<Worker> {
  return Worker.create(options).catch((cause) => {
    const message = `Temporal cannot create the worker: ${asSentence(messageOf(cause))} Check workerOptions and dataConverter.`;
    throw new YnuoError('bad_worker_options', message, { cause });
  });
}

async function connect(
  { connection: own, address, namespace, home }: CreateWorkerOptions,
  cleanUps: (() => Promise<void>)[],
  beforeConnecting?: () => Promise<unknown>,
): Promise<Pick<WorkerOptions, 'connection' | 'namespace'>> {
  if (own) {
    await beforeConnecting?.();
    return { connection: own, namespace: namespace ?? setting('TEMPORAL_NAMESPACE') };
  }
  const server = await locateServer({ address, namespace, home, start: true });
  cleanUps.push(() => server.release());
  await beforeConnecting?.();
  const connection = await NativeConnection.connect(server.connection);
  cleanUps.push(() => connection.close());
  return { connection, namespace: server.namespace };
}

export interface YnuoWorker {
  /** Serves tasks until `shutdown`, SIGINT or SIGTERM. */
  run(): Promise<void>;
  /** Serves tasks until the work is done, and returns its result. */
  runUntil<T>(work: Promise<T> | (() => Promise<T>)): Promise<T>;
  /** Takes no more work, lets running calls drain, and resolves when all is closed. */
  shutdown(): Promise<void>;
}

/** Runs several Temporal workers as one: they start together, and when one stops, all do. `fail` stops them with an error. */
function combineWorkers(
  workers: Worker[],
  close: () => Promise<void>,
): { worker: YnuoWorker; fail(error: Error): void } {
  let failure: Error | undefined;
  let running: Promise<void> | undefined;
  const stop = (): void => {
    for (const worker of workers) if (worker.getState() === 'RUNNING') worker.shutdown();
  };
  const runAll = async (): Promise<void> => {
    const runs = workers.map((worker) => worker.run().finally(stop));
    await Promise.allSettled(runs);
    await close();
    await Promise.all(runs);
    if (failure) throw failure;
  };
  const run = (): Promise<void> => {
    running ??= runAll();
    return running;
  };
  // Temporal's workers let go of their connection only by running, so one that never ran is run and stopped at once.
  const shutdown = (): Promise<void> => {
    const stopped = run();
    stop();
    return stopped;
  };
  const worker: YnuoWorker = {
    run,
    shutdown,
    async runUntil(work) {
      const stoppedEarly = run().then(() => Promise.reject(new Error('The worker stopped before the work was done.')));
      try {
        return await Promise.race([typeof work === 'function' ? work() : work, stoppedEarly]);
      } finally {
        await shutdown();
      }
    },
  };
  return {
    worker,
    fail(error) {
      failure = error;
      stop();
    },
  };
}
