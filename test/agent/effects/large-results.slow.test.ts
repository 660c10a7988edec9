import { expect, test, vi } from 'vitest';
import { defineTool } from 'ynuo';
import { noteResultSize, withinResultBudget } from '../../../src/agent/effects/result-budget.js';
import { runTask } from '../../support/harness.js';

test('large results are masked, joined and read back whole', async () => {
  const rowsOf = (mail) => Array.from({ length: 400 }, (_, id) => ({ id, mail, text: '订单 '.repeat(1_500) }));
  const run = () => rowsOf('kim@example.com');
  const tool = defineTool({ name: 'rows', description: 'Lists.', input: { type: 'object' }, effect: 'read', run });
  const plan = { steps: [{ id: 'rows', tool: 'rows', forEach: [1, 2] }], output: '{{steps.rows}}' };
  const { task, result } = await runTask({ tools: [tool], redact: { personal: true } }, { plan });
  const expected = [rowsOf('[EMAIL_1]'), rowsOf('[EMAIL_1]')];
  expect(JSON.stringify(await task.read(result.outputRef)) === JSON.stringify(expected)).toBe(true);
});

test('calls of a tool with large results wait for room, and no others do', async () => {
  const [large, small] = [{ name: 'export' }, { name: 'lookup' }];
  noteResultSize(large, 50_000_000);
  noteResultSize(small, 100_000);
  const ends = [];
  const running = [1, 2].map(() => withinResultBudget({ tool: large }, () => new Promise((end) => ends.push(end))));
  const call = vi.fn(async () => 'done');
  await expect(withinResultBudget({ tool: large }, call)).rejects.toMatchObject({ name: 'RetryLater' });
  expect(call).not.toHaveBeenCalled();
  expect(await withinResultBudget({ tool: small }, call)).toBe('done');
  for (const end of ends) end();
  await Promise.all(running);
  expect(await withinResultBudget({ tool: large }, call)).toBe('done');
});

test('large results that arrive together are handled one after the other, and a small one at once', async () => {
  const inspected = [];
  const ends = {};
  const send = (name, result) =>
    withinResultBudget({ tool: { name }, inspect: async () => inspected.push(name) }, async ({ inspect }) => {
      await inspect(result);
      await new Promise((_, fail) => {
        ends[name] = fail;
      });
    }).catch(() => {});
  const large = 'x'.repeat(5_000_000);
  const calls = [send('first', large), send('second', large), send('small', 'x')];
  await vi.waitUntil(() => ends.first && ends.small, 60_000);
  expect(inspected).not.toContain('second');
  ends.first(new Error('The store is down.'));
  await vi.waitUntil(() => ends.second, 60_000);
  for (const end of Object.values(ends)) end();
  await Promise.all(calls);
});
