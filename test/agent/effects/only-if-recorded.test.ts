import { expect, test } from 'vitest';
import { z } from 'zod';
import { taskContextFor } from '../../support/task-context.js';
import { writeSpy } from '../../support/tools.js';
import { call } from './support.js';

test.each([
  ['that could be sent', {}, {}],
  ['that needs approval', { approval: true }, {}],
  ['with invalid arguments', { input: z.object({ id: z.string() }) }, {}],
  ['whose arguments cannot be resolved', {}, { args: { id: '{{inputs.missing.id}}' } }],
  ['whose policy has changed', {}, { policy: {} }],
])('an unrecorded call %s is deferred, and leaves no trace', async (_, options, request) => {
  const pay = writeSpy('pay', options);
  const task = await taskContextFor({ name: 'clerk', tools: [pay] });
  expect(await call(task, 'pay', { ...request, onlyIfRecorded: true })).toEqual({ kind: 'deferred' });
  expect(pay.calls).toEqual([]);
  expect(await task.store.events.read(task.record.root)).toEqual([]);
});

test('a recorded call is not deferred, and gives its result without being sent again', async () => {
  const pay = writeSpy('pay');
  const task = await taskContextFor({ name: 'clerk', tools: [pay] });
  await call(task, 'pay', { args: { cents: 5 } });
  const reply = await call(task, 'pay', { args: { cents: 5 }, onlyIfRecorded: true });
  expect(reply).toEqual({ kind: 'ok', value: { inline: { cents: 5 } } });
  expect(pay.calls).toHaveLength(1);
});
