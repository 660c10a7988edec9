import { runWorkerProcess, type WorkerProcessOptions } from '../running/run-worker-process.js';

export default function dev(options: WorkerProcessOptions): Promise<number> {
  return runWorkerProcess(options, { wholeTeam: true, defaultDrain: '3s' });
}
