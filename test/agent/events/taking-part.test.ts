import { expect, test } from 'vitest';
import { z } from 'zod';
import { chain, eventually, nextWait, startTask } from '../../support/harness.js';
import { writeSpy } from '../../support/tools.js';

test('a backend is told of a plan and a call, approves one and edits the other, sends an event, and hears the end', async () => {
  const [told, ended] = [[], []];
  const refund = writeSpy('refund', {
    input: z.object({ sum: z.number() }),
    approval: ({ sum }, { context }) => sum > context.limit,
    run: (_args, context) => context.waitFor('paid'),
  });
  const agent = {
    tools: [refund],
    approvePlan: true,
    onWaiting: (wait) => told.push(wait),
    onEnd: (result, { context }) => ended.push([result.output, context]),
  };
  const plan = chain({ id: 'pay', tool: 'refund', args: { sum: 50 } });
  const { task, ynuo, taskQueue } = await startTask(agent, { plan, context: { limit: 10 }, principal: { id: 'ann' } });

  const first = await eventually(() => told[0]);
  expect(first).toMatchObject({ kind: 'plan', plan, rootTaskId: task.id, agent: 'a', principal: 'ann' });
  await task.approve(first.id);
  const call = await nextWait(task, [first.id]);
  const listed = await eventually(async () => {
    for await (const wait of ynuo.waiting({ taskQueue })) if (wait.id === call.id) return wait;
  });
  expect(listed).toEqual(await eventually(() => told[1]));
  await task.emit('paid', 'receipt 7');
  await task.approve(call.id, { args: { sum: 20 } });

  expect((await task.result()).output).toBe('receipt 7');
  expect([refund.calls.map(({ args }) => args), ended]).toEqual([[{ sum: 20 }], [['receipt 7', { limit: 10 }]]]);
});
