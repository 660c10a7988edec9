import type { Worker } from '@temporalio/worker';

export interface YnuoWorker {
  /** Serves tasks until `shutdown`, SIGINT or SIGTERM. */
  run(): Promise<void>;
  /** Serves tasks until the work is done, and returns its result. */
  runUntil<T>(work: Promise<T> | (() => Promise<T>)): Promise<T>;
  /** Takes no more work, lets running calls drain, and resolves when all is closed. */
  shutdown(): Promise<void>;
}

/** Runs several Temporal workers as one: they start together, and when one stops, all do. `fail` stops them with an error. */
export function combineWorkers(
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
