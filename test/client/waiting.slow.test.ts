import { expect, test } from 'vitest';
import { defineAgent } from 'ynuo';
import { chain, eventually, serve } from '../support/harness.js';
import { writeSpy } from '../support/tools.js';

test("waiting lists every request, a sub-agent's many and those beside a timer too, by agent and principal", async () => {
  const tools = [writeSpy('refund', { approval: true })];
  const pay = { id: 'pay', tool: 'refund', forEach: Array.from({ length: 25 }, (_, n) => n), args: { n: '{{item}}' } };
  const clerk = defineAgent({ name: 'clerk', tools, templates: { pay: chain(pay) } });
  const { ynuo, taskQueue, worker } = await serve([
    defineAgent({ name: 'a', team: [clerk] }),
    defineAgent({ name: 'b' }),
  ]);
  const order = { id: 'order', agent: 'clerk', instruction: 'Pay.', template: 'pay' };
  const team = await ynuo.start({ agent: 'a', plan: chain(order), principal: { id: 'ann' } });
  const steps = [
    { id: 'ask', wait: { question: 'Which?' } },
    { id: 'hold', wait: '1h' },
  ];
  const asking = await ynuo.start({ agent: 'b', plan: { steps } });
  const list = async (filter) => {
    const roots = [];
    for await (const wait of ynuo.waiting({ taskQueue, ...filter })) roots.push(wait.rootTaskId);
    return roots;
  };
  await eventually(async () => (await list()).length === 26);
  expect(await list({ principal: 'ann' })).toEqual(Array(25).fill(team.id));
  expect(await list({ agent: 'a', principal: 'bob' })).toEqual([]);
  await team.abort();
  await team.result();
  await worker.shutdown();
  await eventually(async () => (await list()).length === 1);
  expect(await list({ agent: 'b' })).toEqual([asking.id]);
});
