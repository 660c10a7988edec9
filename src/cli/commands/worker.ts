import { runWorkerProcess, type WorkerProcessOptions } from '../running/run-worker-process.js';

export default function worker(options: WorkerProcessOptions): Promise<number> {
  // With the time to close, this fits into the 30 s that Kubernetes allows.
  return runWorkerProcess(options, { wholeTeam: false, defaultDrain: '20s' });
}
