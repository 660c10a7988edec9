import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import {
  chain,
  eventsOf,
  eventually,
  modelByRole,
  nextWait,
  runTask,
  startTask,
  statuses,
} from '../../support/harness.js';
import { gate, refusing, spy, writeSpy } from '../../support/tools.js';

const plan = chain(
  { id: 'pay', tool: 'pay', args: { amount: 5 } },
  { id: 'after', tool: 'echo', args: { got: '{{steps.pay}}' } },
);
const breaksOnce = (_, { attempt }) => (attempt === 1 ? Promise.reject(new Error('socket hang up')) : 'second');
const atMostOnce = (options = {}) =>
  writeSpy('pay', { delivery: 'at-most-once', timeout: '1s', run: breaksOnce, ...options });
const start = (pay, request = {}, agent = {}) =>
  startTask({ tools: [pay, spy('echo')], ...agent }, { plan, ...request });

describe('an at-most-once write that ended in doubt', () => {
  test('takes its result from reconcile when it happened', async () => {
    const pay = atMostOnce({
      reconcile: (args, { requestId }) => ({ outcome: 'happened', output: [args.amount, requestId] }),
    });
    const { task } = await start(pay);
    expect((await task.result()).output).toEqual({ got: [5, pay.calls[0].requestId] });
    expect(pay.calls).toHaveLength(1);
  });

  test("is sent again when it is absent, but only after the first attempt's deadline", async () => {
    const lookups = [];
    const pay = atMostOnce({ settles: 0, reconcile: () => lookups.push(Date.now()) && { outcome: 'absent' } });
    const { task } = await start(pay);
    expect((await task.result()).output).toEqual({ got: 'second' });
    expect(lookups.at(-1)).toBeGreaterThan(pay.calls[0].deadline);
    expect(pay.calls[1].requestId).toBe(pay.calls[0].requestId);
  });

  test('is not sent again when it lands between the first look-up and the deadline', async () => {
    const reconcile = () =>
      Date.now() > pay.calls[0].deadline ? { outcome: 'happened', output: 'late' } : { outcome: 'absent' };
    const pay = atMostOnce({ timeout: '3s', reconcile });
    expect((await (await start(pay)).task.result()).output).toEqual({ got: 'late' });
    expect(pay.calls).toHaveLength(1);
  });

  test.each([
    ['there is no reconcile', undefined],
    ["reconcile can't tell", () => ({ outcome: 'unknown' })],
    ['reconcile keeps failing', () => Promise.reject(new Error('down'))],
  ])('goes to a person when %s, and never to the fallback', async (_, reconcile) => {
    const spare = writeSpy('spare');
    const pay = atMostOnce({ reconcile, fallback: spare });
    const { task } = await start(pay);
    const wait = await nextWait(task);
    expect(wait).toMatchObject({
      kind: 'unknown_outcome',
      tool: 'pay',
      args: { amount: 5 },
      requestId: pay.calls[0].requestId,
    });
    const status = await task.status();
    expect([status.state, statuses(status).pay]).toEqual(['waiting_input', 'unknown']);
    await task.resolve(wait.id, { outcome: 'happened', output: 'by hand' });
    expect(await task.result()).toMatchObject({ output: { got: 'by hand' }, effects: [{ status: 'applied' }] });
    expect([pay.calls.length, spare.calls.length]).toEqual([1, 0]);
  });

  test.each([
    ['absent', 'second', 'applied', 'completed'],
    ['skip', null, 'unknown', 'skipped'],
  ])('goes on when a person says %s', async (outcome, got, effect, status) => {
    const { task } = await start(atMostOnce());
    await task.resolve((await nextWait(task)).id, outcome);
    expect(await task.result()).toMatchObject({
      status: 'done',
      output: { got },
      effects: [{ status: effect }],
      steps: [{ status }, {}],
    });
  });

  test('is not taken for absent, even from a person, while its tool says that it may land', async () => {
    const pay = atMostOnce({ settles: '1h' });
    const { task } = await start(pay);
    const { id, settlesAt } = await nextWait(task);
    expect(Date.parse(settlesAt)).toBe(pay.calls[0].deadline + 3_600_000);
    await expect(task.resolve(id, 'absent')).rejects.toThrow(`may still be running until ${settlesAt}`);
    await task.resolve(id, { outcome: 'happened', output: 'booked late' });
    expect([(await task.result()).output, pay.calls.length]).toEqual([{ got: 'booked late' }, 1]);
  });

  test('is sent again when a person says absent after it has settled', async () => {
    const { task } = await start(atMostOnce({ settles: '1s' }));
    const { id, settlesAt } = await nextWait(task);
    await eventually(() => !(Date.now() <= Date.parse(settlesAt)));
    await task.resolve(id, 'absent');
    expect((await task.result()).output).toEqual({ got: 'second' });
  });

  test("is asked about again when the person's result doesn't fit the schema", async () => {
    const { task } = await start(atMostOnce({ output: z.string() }));
    const first = await nextWait(task);
    await task.resolve(first.id, { outcome: 'happened', output: 7 });
    const second = await nextWait(task, [first.id]);
    expect(second.message).toContain('schema');
    await task.resolve(second.id, { outcome: 'happened', output: 'seven' });
    expect((await task.result()).output).toEqual({ got: 'seven' });
  });

  test('is known again when the attempt that timed out ends after all', async () => {
    const held = gate();
    const pay = atMostOnce({ timeout: '200ms', run: () => held.opened.then(() => 'late') });
    const { task } = await start(pay);
    const { id } = await nextWait(task);
    held.open();
    for await (const { data } of task.events()) if (data?.outcome === 'ok after its timeout') break;
    await task.resolve(id, 'absent');
    expect((await task.result()).output).toEqual({ got: 'late' });
    expect(pay.calls).toHaveLength(1);
  });

  test('fails a task that is not interactive, with no reflection, and is listed', async () => {
    const model = await modelByRole({});
    const request = { plan: chain({ ...plan.steps[0], onError: 'continue' }, plan.steps[1]), interactive: false };
    const result = await (await start(atMostOnce(), request, { model: model.config })).task.result();
    expect(result).toMatchObject({
      status: 'failed',
      reason: { code: 'unknown_outcome' },
      effects: [{ stepId: 'pay', status: 'unknown' }],
    });
    expect(statuses(result)).toEqual({ pay: 'unknown', after: 'pending' });
    expect(model.requests).toEqual([]);
  });

  test('holds back a replan until it is settled', async () => {
    const other = writeSpy('other');
    const { task } = await startTask({ tools: [atMostOnce(), spy('echo'), other] }, { plan });
    const { id } = await nextWait(task);
    await task.replan('Pay another way', { plan: chain({ id: 'other', tool: 'other' }) });
    await sleep(500);
    expect(other.calls).toEqual([]);
    await task.resolve(id, 'skip');
    expect(statuses(await task.result())).toEqual({ pay: 'skipped', other: 'completed' });
  });

  test('holds back the next ReAct round until it is settled', async () => {
    const model = await modelByRole({ text: [{ toolCalls: [{ name: 'pay', args: {} }] }, 'Paid.'] });
    const { task } = await startTask({ tools: [atMostOnce()], model: model.config }, { goal: 'Pay', mode: 'react' });
    const { id } = await nextWait(task);
    expect(model.requests).toHaveLength(1);
    await task.resolve(id, { outcome: 'happened', output: 'receipt 9' });
    expect((await task.result()).output).toBe('Paid.');
    expect(model.requests[1].text).toContain('receipt 9');
  });
});

test("a refusal after an attempt in doubt doesn't prove that nothing happened", async () => {
  const pay = writeSpy('pay', {
    run: (_, { attempt }) => (attempt === 1 ? Promise.reject(new Error('reset')) : refusing('Already paid.')()),
  });
  const result = await (await start(pay, { interactive: false })).task.result();
  expect(result.effects).toMatchObject([{ status: 'unknown' }]);
});

test('the audit log has each attempt once, with who, what, how long and why', async () => {
  const pay = writeSpy('pay', { delivery: 'at-least-once', run: breaksOnce });
  const { task } = await runTask({ tools: [pay] }, { plan: chain(plan.steps[0]), principal: { id: 'ana' } });
  const audit = (await eventsOf(task)).filter(({ type }) => type.startsWith('tool_'));
  const call = {
    principal: 'ana',
    requestId: pay.calls[0].requestId,
    tool: 'pay',
    input: { amount: 5 },
    decision: 'plan',
  };
  expect(audit).toMatchObject([
    { type: 'tool_call', stepId: 'pay', data: { ...call, attempt: 1 } },
    { type: 'tool_result', data: { ...call, attempt: 1, outcome: 'error', error: 'socket hang up' } },
    { type: 'tool_call', data: { ...call, attempt: 2 } },
    {
      type: 'tool_result',
      data: { ...call, attempt: 2, outcome: 'ok', output: 'second', durationMs: expect.any(Number) },
    },
  ]);
});
