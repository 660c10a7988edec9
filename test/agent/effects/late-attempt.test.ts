import { expect, test } from 'vitest';
import { taskContextFor } from '../../support/task-context.js';
import { writeSpy } from '../../support/tools.js';
import { call } from './support.js';

async function undonePayment(change = {}) {
  const pay = writeSpy('pay');
  const task = await taskContextFor({ name: 'clerk', tools: [pay] });
  await call(task, 'pay', { args: { cents: 5 } });
  const [entry] = await task.store.ledger.list(task.record.root, '', ['write']);
  const event = { type: 'rollback', message: 'Undone.', data: { requestId: entry.requestId, status: 'undone' } };
  await task.store.ledger.save(task.record, { ...entry, state: 'undone', ...change }, event);
  return { pay, again: () => call(task, 'pay', { args: { cents: 5 } }) };
}

test('an attempt that was held up until its write had been made and undone sends nothing', async () => {
  const { pay, again } = await undonePayment();
  await expect(again()).rejects.toThrow('has been undone since');
  expect(pay.calls).toHaveLength(1);
});

test('after a reset, a write that was undone is made again', async () => {
  const { pay, again } = await undonePayment({ runId: 'the run before' });
  expect(await again()).toMatchObject({ kind: 'ok' });
  expect(pay.calls).toHaveLength(2);
});
