import { expect, test } from 'vitest';
import { chain, eventually, modelByRole, nextWait, runTask, startTask } from '../../support/harness.js';
import { spy, writeSpy } from '../../support/tools.js';

const look = { id: 'look', tool: 'stock', args: { item: 'pen' } };
const buy = { id: 'buy', tool: 'order', args: { item: '{{steps.look.item}}' }, requires: ['look'] };

test("nothing of a model's plan runs before it is approved, not even an early read, and its continuation is shown too", async () => {
  const [stock, order] = [spy('stock'), writeSpy('order')];
  const model = await modelByRole({
    plan: [
      { code: ["s = stock({item: 'pen'})", 'return $more()'] },
      { code: ["o = order({item: 'pen'})", "return 'Ordered.'"] },
    ],
  });
  const { task } = await startTask({ tools: [stock, order], model: model.config }, { goal: 'Buy.', approvePlan: true });
  const first = await nextWait(task);
  expect([first.kind, first.plan.steps[0].tool, stock.calls]).toEqual(['plan', 'stock', []]);
  await expect(task.approve(first.id, { args: {} })).rejects.toThrow('use replan');
  await task.approve(first.id);
  const second = await nextWait(task, [first.id]);
  expect([second.plan.steps[0].tool, order.calls]).toEqual(['order', []]);
  await task.reject(second.id, { by: 'ann', reason: 'Too dear.' });
  expect([(await task.result()).reason, order.calls]).toEqual([
    { code: 'rejected', message: 'ann rejected the plan: Too dear.' },
    [],
  ]);
});

test('a revision is shown where it changes a write or what a write needs, and not where it only adds a read', async () => {
  const [stock, order] = [spy('stock'), writeSpy('order')];
  const hold = { id: 'hold', wait: { event: 'go' } };
  const planWith = (...steps) => ({
    steps: [hold, ...steps.map((step) => ({ ...step, requires: ['hold', ...(step.requires ?? [])] }))],
  });
  const { task } = await startTask({ tools: [stock, order], approvePlan: true }, { plan: planWith(look) });
  const seen = [(await nextWait(task)).id];
  const revise = async (...steps) => {
    const count = async () =>
      (await task.status()).record.filter(
        ({ message }) => message.includes('was revised.') && message.startsWith('executing'),
      ).length;
    const before = await count();
    await task.replan('Change.', { plan: planWith(...steps) });
    await eventually(async () => (await count()) > before);
    const { waitingFor } = await task.status();
    for (const { id } of waitingFor) await task.approve(id);
    return waitingFor.length;
  };
  expect(await revise(look, buy)).toBe(1);
  await expect(task.approve(seen[0])).rejects.toMatchObject({ code: 'unknown_request' });
  expect(await revise(look, buy, { ...look, id: 'more' })).toBe(0);
  expect(await revise({ ...look, args: { item: 'ink' } }, buy)).toBe(1);
  await task.emit('go');
  expect([(await task.result()).status, order.calls[0].args]).toEqual(['done', { item: 'ink' }]);
});

test.each([
  [{ interactive: false }, 'needs_approval'],
  [{ limits: { approvalTimeout: '100ms' } }, 'rejected'],
])('with %j, a plan that nobody approves fails as %s', async (options, code) => {
  const stock = spy('stock');
  const { result } = await runTask({ tools: [stock], approvePlan: true }, { plan: chain(look), ...options });
  expect([result.reason.code, stock.calls]).toEqual([code, []]);
});
