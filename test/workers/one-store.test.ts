import { expect, onTestFinished, test } from 'vitest';
import { defineAgent } from 'ynuo';
import { createClient } from 'ynuo/client';
import { createWorker } from 'ynuo/worker';
import { emptyHome } from '../platform/store/support.js';
import { chain, connect, eventually, modelByRole } from '../support/harness.js';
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

test('of two workers that start together with different stores, one stops', async () => {
  const homes = [emptyHome(), emptyHome()];
  const { ynuo, address, taskQueue } = await connect();
  const workers = await Promise.all(homes.map((home) => createWorker({ agents: [agent], address, taskQueue, home })));
  onTestFinished(() => Promise.allSettled(workers.map((worker) => worker.shutdown())));
  const errors = [];
  for (const worker of workers) worker.run().catch((error) => errors.push(error));
  await eventually(() => errors.length);
  expect((await (await ynuo.start({ plan })).result()).status).toBe('done');
  expect(errors).toMatchObject([{ code: 'different_store', message: expect.stringContaining(taskQueue) }]);
});

test('a worker empties its caches when another has served an erasure', async () => {
  const model = await modelByRole({
    plan: () => ({ code: ['a = empty({})'] }),
  });
  const tools = () => [spy('echo'), spy('empty')];
  const { ynuo, temporal, taskQueue, startWorker } = await connect();
  await startWorker(defineAgent({ name: 'a', model: model.config, tools: tools() }));
  await startWorker(defineAgent({ name: 'a', tools: tools() }), { taskQueue: `${taskQueue}-other` });
  const principal = { id: 'ann' };
  await (await ynuo.start({ principal, plan: chain({ id: 'one', tool: 'echo', args: { diagnosis: 1 } }) })).result();
  const isRemembered = async () => {
    await (await ynuo.start({ principal, goal: 'Greet me', mode: 'plan' })).result();
    return model.asked.plan.at(-1).text.includes('diagnosis');
  };
  expect(await isRemembered()).toBe(true);
  await (await createClient({ client: temporal, taskQueue: `${taskQueue}-other` })).erase({ principal: 'bob' });
  await eventually(async () => !(await isRemembered()), 10_000);
});
