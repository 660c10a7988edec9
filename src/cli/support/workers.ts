import { setTimeout as sleep } from 'node:timers/promises';
import {
  DefaultLogger,
  IllegalStateError,
  type LogEntry,
  makeTelemetryFilterString,
  Runtime,
} from '@temporalio/worker';
import type { Agent } from '../../agents/agent.js';
import { messageOf } from '../../core/errors.js';
import { clip } from '../../core/json.js';
import { scrub } from '../../redaction/scrub.js';
import { type CreateWorkerOptions, createWorker } from '../../workers/index.js';
import { note, oneLine } from './terminal.js';

/** A call that ignores its signal must not hold up Ctrl-C. It is taken up again after a resume. */
const shutdownTime = 5_000;

export interface Workers {
  /** Rejects when a worker fails, and never resolves. */
  failure: Promise<never>;
  stop(): Promise<void>;
}

function log({ level, message, meta }: LogEntry): void {
  // A task reports these itself.
  if (message === 'Activity failed' || message === 'Workflow failed') return;
  const cause = meta?.error ?? meta?.failure;
  const line = `${level.toLowerCase()}: ${message}${cause ? `: ${messageOf(cause)}` : ''}`;
  note(clip(oneLine(scrub(line)), 500));
}

function installRuntime(): void {
  try {
    Runtime.install({
      logger: new DefaultLogger('WARN', log),
      telemetryOptions: { logging: { filter: makeTelemetryFilterString({ core: 'ERROR' }), forward: {} } },
      shutdownSignals: [],
    });
  } catch (error) {
    // The config has installed its own, as for metrics.
    if (!(error instanceof IllegalStateError)) throw error;
  }
}

/** Runs one worker for each queue. */
export async function startWorkers(
  queues: Map<string, Agent[]>,
  options: Pick<CreateWorkerOptions, 'dataConverter' | 'onAnswerText'>,
): Promise<Workers> {
  installRuntime();
  const workers = await Promise.all(
    [...queues].map(([taskQueue, agents]) => createWorker({ ...options, agents, taskQueue })),
  );
  const failure = Promise.all(workers.map((worker) => worker.run())).then(() => new Promise<never>(() => {}));
  return {
    failure,
    async stop() {
      await Promise.race([Promise.allSettled(workers.map((worker) => worker.shutdown())), sleep(shutdownTime)]);
    },
  };
}
