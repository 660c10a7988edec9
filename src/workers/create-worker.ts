import { NativeConnection, Worker, type WorkerOptions } from '@temporalio/worker';
import { activitiesFor } from '../activities/index.js';
import type { Runtime } from '../activities/task-context.js';
import { defaultTaskQueue } from '../core/names.js';
import { locateServer } from '../server/locate.js';
import { setting } from '../server/settings.js';
import { workflowBundle } from './bundle.js';
import { type ActivitiesOptions, closeRuntime, openRuntime } from './runtime.js';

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
}

export interface YnuoWorker {
  /** Serves tasks until `shutdown`, SIGINT or SIGTERM. */
  run(): Promise<void>;
  /** Serves tasks until the work is done, and returns its result. */
  runUntil<T>(work: Promise<T> | (() => Promise<T>)): Promise<T>;
  /** Takes no more work, gives running calls a few seconds, and resolves when all is closed. */
  shutdown(): Promise<void>;
}

/** Every worker with a resource polls it, so that no resource depends on the queue of the task that needed it first. */
const resourceQueue = 'ynuo-resources';

const tuning: Partial<WorkerOptions> = {
  // Both add to the time that it takes another worker to go on after this one dies.
  stickyQueueScheduleToStartTimeout: '1s',
  // This is also how soon a running call learns of an abort.
  maxHeartbeatThrottleInterval: '500ms',
  maxConcurrentActivityTaskExecutions: 200,
  shutdownGraceTime: '3s',
};

export async function createWorker(options: CreateWorkerOptions): Promise<YnuoWorker> {
  const runtime = await openRuntime(options);
  const cleanUps: (() => Promise<void>)[] = [() => closeRuntime(runtime)];
  const close = async (): Promise<void> => {
    for (const cleanUp of cleanUps.splice(0).reverse()) await cleanUp();
  };
  try {
    const { taskQueue = defaultTaskQueue, dataConverter, workerOptions = {} } = options;
    const workflows = workerOptions.workflowsPath ? {} : { workflowBundle: await workflowBundle() };
    const shared = { ...tuning, ...workflows, ...(await connect(options, cleanUps)), dataConverter, ...workerOptions };
    const activities = { ...workerOptions.activities, ...activitiesFor(async () => runtime) };
    const workers = [await Worker.create({ ...shared, taskQueue, activities })];
    if (usesResources(runtime)) {
      runtime.resourceQueue = resourceQueue;
      workers.push(await Worker.create({ ...shared, taskQueue: resourceQueue, activities: undefined }));
    }
    return together(workers, close);
  } catch (error) {
    await close().catch(() => {});
    throw error;
  }
}

async function connect(
  { connection: own, address, namespace, home }: CreateWorkerOptions,
  cleanUps: (() => Promise<void>)[],
): Promise<Pick<WorkerOptions, 'connection' | 'namespace'>> {
  if (own) return { connection: own, namespace: namespace ?? setting('TEMPORAL_NAMESPACE') };
  const server = await locateServer({ address, namespace, home, start: true });
  cleanUps.push(() => server.release());
  const connection = await NativeConnection.connect(server.connection);
  cleanUps.push(() => connection.close());
  return { connection, namespace: server.namespace };
}

function usesResources({ agents }: Runtime): boolean {
  return [...agents.values()].some(({ tools }) => [...tools.values()].some((tool) => tool.resource));
}

function together(workers: Worker[], close: () => Promise<void>): YnuoWorker {
  let running: Promise<void> | undefined;
  const stop = (): void => {
    for (const worker of workers) if (worker.getState() === 'RUNNING') worker.shutdown();
  };
  const serve = async (): Promise<void> => {
    const runs = workers.map((worker) => worker.run().finally(stop));
    await Promise.allSettled(runs);
    await close();
    await Promise.all(runs);
  };
  const run = (): Promise<void> => {
    running ??= serve();
    return running;
  };
  // Temporal's workers let go of their connection only by running, so one that never ran is run and stopped at once.
  const shutdown = (): Promise<void> => {
    const stopped = run();
    stop();
    return stopped;
  };
  return {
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
}
