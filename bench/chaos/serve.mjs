import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { createWorker } from 'ynuo/worker';

/** The server may have just been killed. */
async function connect(agents, triesLeft) {
  try {
    return await createWorker({ agents, ...JSON.parse(process.argv[2]) });
  } catch (error) {
    if (triesLeft === 0) throw error;
    await sleep(500);
    return connect(agents, triesLeft - 1);
  }
}

/** Runs a worker of a `Cluster`. It gets ready, and takes work only once its parent says so. */
export async function serve(agents) {
  process.on('disconnect', () => process.kill(process.pid, 'SIGKILL'));
  const worker = await connect(agents, 120);
  process.send('ready');
  await once(process, 'message');
  await worker.run();
}
