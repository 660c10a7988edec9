import { expect, onTestFinished, test } from 'vitest';
import { defineAgent } from 'ynuo';
import { chain, serve } from '../support/harness.js';
import { startTemporal } from '../support/temporal-server.js';
import { writeSpy } from '../support/tools.js';

test('long names of tasks, steps and resources fit the 255 characters that Temporal on Postgres holds', async () => {
  const server = await startTemporal({ settings: ['limit.maxIDLength=255'] });
  onTestFinished(() => server.stop());
  const pay = writeSpy('pay', { resource: { name: 'r'.repeat(300), limit: 1 } });
  const order = (agent) => chain({ id: 's'.repeat(60), agent, instruction: 'Pay.', template: 'job', forEach: [1, 2] });
  const leaf = defineAgent({ name: 'leaf', tools: [pay], templates: { job: chain({ id: 'pay', tool: 'pay' }) } });
  const lead = (name, member) => defineAgent({ name, team: [member], templates: { job: order(member.name) } });
  const { ynuo } = await serve(lead('top', lead('high', lead('low', leaf))), { address: server.address });

  const task = await ynuo.start({ agent: 'top', id: 'x'.repeat(200), template: 'job' });
  expect((await task.result()).status).toBe('done');
  expect(new Set(pay.calls.map(({ taskId }) => taskId)).size).toBe(8);

  const callsUnder = async (taskId) => {
    let calls = 0;
    for await (const { type } of ynuo.audit({ task: taskId })) if (type === 'tool_call') calls += 1;
    return calls;
  };
  const [first] = (await task.status()).orders;
  expect([await callsUnder(task.id), await callsUnder(first.id), await callsUnder(pay.calls[0].taskId)]).toEqual([
    8, 4, 1,
  ]);
});
