import { setTimeout as sleep } from 'node:timers/promises';
import { DefaultLogger, type LogEntry } from '@temporalio/worker';
import { messageOf } from '../core/errors.js';
import { clip } from '../core/json.js';
import type { Agent } from '../define/agents/agent.js';
import { scrub } from '../platform/redaction/scrub.js';
import { note } from '../platform/terminal/output.js';
import { oneLine } from '../platform/terminal/text.js';
import { openWorker } from './create-worker.js';
import { installRuntime } from './telemetry.js';

type Options = Omit<Parameters<typeof openWorker>[0], 'agents' | 'taskQueue'>;

/** How long Ctrl-C waits for running calls. One that is cut off is retried when the task resumes. */
const shutdownTime = 5_000;

export interface WorkerGroup {
  /** Rejects when a worker fails, and never resolves. */
  failure: Promise<never>;
  /** Milliseconds after which no call can still be running in a drain. */
  maxDrainTime: number;
  /** Returns whether all workers stopped in time. */
  stop(timeout?: number): Promise<boolean>;
}

function log({ level, message, meta }: LogEntry): void {
  // A task reports these itself.
  if (meta?.event || message === 'Activity failed' || message === 'Workflow failed') return;
  const cause = meta?.error ?? meta?.failure;
  const line = `${level.toLowerCase()}: ${message}${cause ? `: ${messageOf(cause)}` : ''}`;
  note(clip(oneLine(scrub(line)), 500));
}

/** Workers for a command that shows a task's progress itself. They are quiet, and leave the ports to `ynuo worker`. */
export function startQuietWorkers(queues: Map<string, Agent[]>, options: Options): Promise<WorkerGroup> {
  installRuntime({ logger: new DefaultLogger('WARN', log), coreLevel: 'ERROR', shutdownSignals: [] });
  return runWorkers(queues, { ...options, healthAddress: false, drainTimeout: '3s' });
}

/** Runs one worker for each queue. */
export async function runWorkers(queues: Map<string, Agent[]>, options: Options): Promise<WorkerGroup> {
  const opened = await Promise.all(
    [...queues].map(([taskQueue, agents]) => openWorker({ ...options, agents, taskQueue })),
  );
  const workers = opened.map(({ worker }) => worker);
  return {
    failure: Promise.all(workers.map((worker) => worker.run())).then(() => new Promise<never>(() => {})),
    get maxDrainTime() {
      return Math.max(0, ...opened.map(({ maxDrainTime }) => maxDrainTime));
    },
    stop(timeout = shutdownTime) {
      const stopped = Promise.allSettled(workers.map((worker) => worker.shutdown())).then(() => true);
      // Node fires a timer at once if its delay exceeds 32 bits.
      return Promise.race([stopped, sleep(Math.min(timeout, 2 ** 31 - 1), false)]);
    },
  };
}
