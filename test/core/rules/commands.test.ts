import { describe, expect, test } from 'vitest';
import { begunTask, needsApproval, ok, signal, update } from './support.js';

const step = (id, ...requires) => ({ id, tool: id, requires });
const write = { write: true };
const replan = (...steps) => signal('replan', { plan: { steps } });
const approve = signal('approve', { id: 'approval-r1' });
const statuses = (task) => Object.fromEntries(task.status().steps.map(({ id, status }) => [id, status]));

describe("a caller's replan", () => {
  const waitingRefund = (...others) => {
    const task = begunTask([step('refund'), ...others], { tools: { refund: write, credit: write } });
    task.finish('refund', needsApproval('r1'));
    return task;
  };

  test.each([
    ['before', [replan(step('credit')), approve]],
    ['after', [approve, replan(step('credit'))]],
  ])('that comes in a pause, %s the approval, withdraws the call', (_, commands) => {
    const task = waitingRefund();
    task.take(signal('pause'));
    task.finish('holdWrites');
    for (const command of commands) task.take(command);
    task.finish('revisePlan', { plan: { steps: [step('credit')] } });
    expect(task.status()).toMatchObject({ state: 'paused', waitingFor: [], steps: [{ id: 'credit' }] });
    task.take(signal('resume'));
    task.finish('holdWrites');
    expect(task.calls()).toEqual(['refund', 'credit']);
  });

  test('that waits for another step keeps an approved call back, and lets it go if the new plan has it', () => {
    const task = waitingRefund(step('slow'));
    task.take(replan(step('refund')));
    task.take(approve);
    expect(task.status().steps[0]).toMatchObject({ status: 'waiting', waitsFor: 'a revision of the plan' });
    task.finish('slow', ok());
    expect(task.calls()).toEqual(['refund', 'slow']);
    task.finish('revisePlan', { plan: { steps: [step('refund')] } });
    expect(task.find('refund').input.approved).toBe('r1');
  });

  test("that arrives with a result keeps the next step's write from being made", () => {
    const task = begunTask([step('look'), step('pay', 'look')], { tools: { pay: write } });
    task.take(replan(), task.result('look', ok()));
    expect(task.find('pay').input.onlyIfRecorded).toBe(true);
    task.finish('pay', { kind: 'deferred' });
    expect(task.find('revisePlan').input.steps.map(({ status }) => status)).toEqual(['completed', 'pending']);
  });
});

describe('a local write', () => {
  const local = { write: true, local: true };
  const chainOfThree = () =>
    begunTask([step('a'), step('b', 'a'), step('c', 'b')], { tools: { a: local, b: local, c: local } });

  test('waits until the history has the plan, and each command before it', () => {
    const task = chainOfThree();
    expect(task.calls()).toEqual([]);
    task.finish('recordEvents');
    task.take(update('event', { name: 'paid' }));
    task.finish('a', ok());
    expect([task.calls(), task.orders.filter(({ local }) => local).at(-1).name]).toEqual([['a'], 'callTool']);
    task.finish('recordEvents');
    expect(task.find('b').local).toBe(true);
  });

  test('that only the ledger knows of is taken up before a replan', () => {
    const task = chainOfThree();
    task.take(replan(), task.result('recordEvents'));
    // The lost workflow task had made the first two.
    task.finish('a', ok());
    while (task.isRunning('recordEvents')) task.finish('recordEvents');
    expect(task.find('b').input.onlyIfRecorded).toBe(true);
    task.finish('b', ok());
    task.finish('c', { kind: 'deferred' });
    expect([statuses(task), task.isRunning('revisePlan')]).toEqual([
      { a: 'completed', b: 'completed', c: 'pending' },
      true,
    ]);
  });

  test('is retried as an ordinary activity, once its delay has passed', () => {
    const task = chainOfThree();
    task.finish('recordEvents');
    const { id } = task.result('a');
    task.take({ type: 'failure', id, reason: { code: 'retry', message: 'Busy.' }, retryAfter: 500, local: true });
    expect([task.calls(), task.orders.at(-1)]).toEqual([['a'], { type: 'timer', due: 500 }]);
    task.take({ type: 'timer', due: 500 });
    expect(task.find('a')).toMatchObject({ id, local: false });
  });
});

test('a pause is acknowledged only once the store holds the writes', () => {
  const task = begunTask([step('a')]);
  const replies = () => task.orders.filter(({ type }) => type === 'reply');
  task.take(update('pause'));
  expect(replies()).toEqual([]);
  task.finish('holdWrites');
  expect(replies()).toEqual([{ type: 'reply', id: 'pause' }]);
});

test.each([
  ['a failure', 'fail', ['call look']],
  ['an abort', 'abort', ['call look', 'call pay']],
])('%s cancels what it should, and the rollback waits for the rest', (_, how, cancelled) => {
  const task = begunTask([step('look'), step('pay'), step('check')], { tools: { pay: write } });
  const failure = { kind: 'failed', reason: { code: 'tool_failed', message: 'No.' }, wrong: true };
  task.take(task.result('check', how === 'fail' ? failure : ok()), ...(how === 'abort' ? [signal('abort')] : []));
  expect(task.orders.filter(({ type }) => type === 'cancel').map(({ id }) => id.split('#')[0])).toEqual(cancelled);
  task.finish('look', ok());
  while (task.isRunning('recordEvents')) task.finish('recordEvents');
  expect(task.isRunning('listUnknownWrites')).toBe(false);
  task.finish('pay', ok());
  expect(task.isRunning('listUnknownWrites')).toBe(true);
});
