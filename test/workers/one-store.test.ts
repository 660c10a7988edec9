import { Runtime } from '@temporalio/worker';
import { expect, onTestFinished, test, vi } from 'vitest';
import { defineAgent } from 'ynuo';
import { createWorker } from 'ynuo/worker';
import { emptyHome } from '../platform/store/support.js';
import { chain, connect, eventually } from '../support/harness.js';
import { spy } from '../support/tools.js';

const agent = defineAgent({ name: 'a', tools: [spy('echo')] });
const plan = chain({ id: 'one', tool: 'echo' });

test('a worker with another store is refused while the first lives, and not once it has gone', async () => {
  const elsewhere = { home: emptyHome() };
  const { ynuo, startWorker } = await connect();
  const first = await startWorker(agent, { workerOptions: { identity: 'first' } });
  await (await ynuo.start({ plan })).result();
  await expect(startWorker(agent, elsewhere)).rejects.toMatchObject({
    code: 'different_store',
    message: expect.stringMatching(/The worker first serves .* same YNUO_DATABASE_URL/),
  });
  const second = await startWorker(agent);
  await Promise.all([first.shutdown(), second.shutdown()]);
  await startWorker(agent, elsewhere);
  expect((await (await ynuo.start({ plan })).result()).status).toBe('done');
});

test('workers that start together with different stores log an error', async () => {
  const homes = [emptyHome(), emptyHome()];
  const { address, taskQueue } = await connect();
  const workers = await Promise.all(homes.map((home) => createWorker({ agents: [agent], address, taskQueue, home })));
  const errors = vi.spyOn(Runtime.instance().logger, 'error').mockImplementation(() => {});
  onTestFinished(() => errors.mockRestore());
  for (const worker of workers) void worker.run();
  onTestFinished(() => Promise.all(workers.map((worker) => worker.shutdown())));
  const [message] = await eventually(() => errors.mock.lastCall);
  expect(message).toContain(`serves the task queue "${taskQueue}" from another store`);
});
