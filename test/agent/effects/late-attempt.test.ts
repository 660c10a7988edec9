import { expect, test } from 'vitest';
import { z } from 'zod';
import { listUnknownWrites } from '../../../src/agent/effects/undo.js';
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

test('an attempt that was held up until the rollback had begun sends nothing', async () => {
  const pay = writeSpy('pay');
  const task = await taskContextFor({ name: 'clerk', tools: [pay] });
  expect(await listUnknownWrites(task)).toEqual([]);
  expect(await call(task, 'pay', { args: { cents: 5 } })).toMatchObject({ kind: 'held' });
  expect(pay.calls).toEqual([]);
});

test("a model's repeat with an ignored argument is known after a deploy has added a default", async () => {
  const before = writeSpy('pay', { input: z.object({ cents: z.number() }) });
  const after = writeSpy('pay', { input: z.object({ cents: z.number(), currency: z.string().default('EUR') }) });
  const first = await taskContextFor({ name: 'clerk', tools: [before] });
  await call(first, 'pay', { args: { cents: 5 }, byModel: true });
  const second = await taskContextFor({ name: 'clerk', tools: [after] }, first.record, first.store);
  const reply = await call(second, 'pay', { id: 'again', args: { cents: 5, padding: 1 }, byModel: true });
  expect(reply).toMatchObject({ kind: 'failed', reason: { code: 'repeated_write' } });
  expect([before.calls.length, after.calls.length]).toEqual([1, 0]);
});
