import { expect, test } from 'vitest';
import { chain, eventually, startTask } from '../../support/harness.js';
import { spy, writeSpy } from '../../support/tools.js';

/** Terminates a task in the middle of a write that never answers, and returns once that write's deadline has passed. */
async function terminatedInWrite(reconcile) {
  const find = spy('find', { run: () => 'order 7' });
  const run = () => (pay.calls.length === 1 ? new Promise(() => {}) : 'paid anew');
  const pay = writeSpy('pay', { timeout: '3s', settles: 0, reconcile, run });
  const plan = chain(
    { id: 'find', tool: 'find' },
    { id: 'pay', tool: 'pay', args: { order: '{{steps.find}}' } },
    { id: 'tell', tool: 'tell', args: { about: '{{steps.pay}}' } },
  );
  const { task, temporal } = await startTask({ tools: [find, pay, spy('tell')] }, { plan });
  const { deadline } = await eventually(() => pay.calls[0]);
  await temporal.workflow.getHandle(task.id).terminate();
  // On a slow machine the deadline may pass before a worker has looked.
  const early = await task.rerun({ from: 'nowhere' }).catch((error) => error.code);
  expect(Date.now() > deadline ? ['write_in_flight', 'unknown_step'] : ['write_in_flight']).toContain(early);
  await eventually(() => Date.now() > deadline + 300);
  return { task, calls: () => [find.calls.length, pay.calls.length] };
}

test('a rerun of a terminated task reuses a write that turns out to have happened', async () => {
  const { task, calls } = await terminatedInWrite(() => ({ outcome: 'happened', output: 'paid' }));
  await expect(task.rerun({ from: 'pay' })).rejects.toMatchObject({ code: 'not_confirmed' });
  expect((await (await task.rerun({ from: 'tell' })).result()).output).toEqual({ about: 'paid' });
  expect(calls()).toEqual([1, 1]);
});

test('a rerun of a terminated task makes a write that turns out to be absent, without asking', async () => {
  const { task, calls } = await terminatedInWrite(() => ({ outcome: 'absent' }));
  expect((await (await task.rerun({ from: 'tell' })).result()).output).toEqual({ about: 'paid anew' });
  expect(calls()).toEqual([1, 2]);
});

test('a rerun of a terminated task wants confirmation of a write that stays unknown', async () => {
  const { task, calls } = await terminatedInWrite(undefined);
  let shown = [];
  const confirm = (writes) => {
    shown = writes;
    return false;
  };
  await expect(task.rerun({ from: 'tell', confirm })).rejects.toMatchObject({ code: 'not_confirmed' });
  expect([shown, calls()]).toMatchObject([[{ tool: 'pay', status: 'unknown' }], [1, 1]]);
});
