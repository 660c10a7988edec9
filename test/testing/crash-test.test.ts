import { expect, test } from 'vitest';
import { defineTool, ToolError } from 'ynuo';
import { crashTest } from 'ynuo/testing';
import { z } from 'zod';

/** A tool that refunds into `refunds`, and the options that test it. */
function refunding(define = (_refunds) => ({})) {
  const refunds = [];
  const tool = defineTool({
    name: 'refund',
    description: 'Refunds an order.',
    input: z.object({ orderId: z.string() }),
    run: (_args, { requestId }) => void refunds.push(requestId),
    delivery: 'at-least-once',
    ...define(refunds),
  });
  const options = { args: { orderId: '1042' }, countEffects: async () => refunds.length };
  return { tool, options, refunds, report: (more = {}) => crashTest(tool, { ...options, ...more }) };
}

const atMostOnce = { delivery: undefined, timeout: '2s' };

test('a tool that deduplicates by request ID passes', async () => {
  const { report, refunds } = refunding((refunds) => ({
    run: (_args, { requestId }) => refunds.includes(requestId) || refunds.push(requestId),
  }));
  const found = await report();
  const [first, second] = refunds;
  expect(found).toEqual({
    passed: true,
    before: { outcome: 'once', effects: 1, requestIds: [first] },
    after: { outcome: 'once', effects: 1, requestIds: [second, second] },
  });
});

test('a tool that wrongly says that it may be resent is reported as repeated', async () => {
  expect(await refunding().report()).toMatchObject({
    passed: false,
    before: { outcome: 'once', effects: 1 },
    after: { outcome: 'repeated', effects: 2 },
  });
});

test('an at-most-once tool without reconcile is never sent again, and stays unknown', async () => {
  expect(await refunding(() => atMostOnce).report()).toMatchObject({
    passed: false,
    before: { outcome: 'unknown', effects: 0, requestIds: [], message: expect.stringContaining('worker died') },
    after: { outcome: 'unknown', effects: 1, requestIds: [expect.any(String)] },
  });
});

test('an at-most-once tool with reconcile passes, and runs once at each crash point', async () => {
  const { report, refunds } = refunding((refunds) => ({
    ...atMostOnce,
    reconcile: (_args, { requestId }) => ({ outcome: refunds.includes(requestId) ? 'happened' : 'absent' }),
  }));
  const { passed, before, after } = await report();
  expect(passed).toBe(true);
  expect([before.requestIds, after.requestIds]).toEqual([[refunds[0]], [refunds[1]]]);
});

test.each([
  ['happened', { before: { outcome: 'lost', effects: 0 }, after: { outcome: 'once' } }],
  ['absent', { before: { outcome: 'once' }, after: { outcome: 'repeated', effects: 2 } }],
])('a reconcile that always says "%s" is found out', async (outcome, expected) => {
  const { report } = refunding(() => ({ ...atMostOnce, reconcile: () => ({ outcome }) }));
  expect(await report()).toMatchObject({ passed: false, ...expected });
});

test('a service that refuses the repeat leaves the outcome unknown, and reset prepares each crash point', async () => {
  const { report, refunds } = refunding((refunds) => ({
    run({ orderId }) {
      if (refunds.includes(orderId)) throw new ToolError('It is already refunded.', { retryable: false });
      refunds.push(orderId);
    },
  }));
  expect(await report({ reset: () => refunds.splice(0) })).toMatchObject({
    before: { outcome: 'once' },
    after: { outcome: 'unknown', effects: 1, message: 'It is already refunded.' },
  });
  expect((await report()).after).toMatchObject({ outcome: 'failed', effects: 0 });
});

test('the tool gets the principal and context, and its result is checked', async () => {
  const { report } = refunding(() => ({
    run: (_args, { principal, context }) => `${principal.id} of ${context.tenant}`,
    check: (output) => `it says ${output}`,
  }));
  const { before } = await report({ principal: { id: 'clerk' }, context: { tenant: 'north' } });
  expect(before).toMatchObject({ outcome: 'failed', message: expect.stringContaining('it says clerk of north') });
});

test('misuse is refused before the tool runs', async () => {
  const { tool, options, report, refunds } = refunding();
  await expect(report({ args: { orderId: 1 } })).rejects.toThrow(/arguments of refund are invalid: .*orderId/);
  await expect(report({ countEffects: () => '0' })).rejects.toThrow('got "0" from countEffects');
  await expect(report({ rest() {} })).rejects.toThrow('Did you mean "reset"?');
  await expect(crashTest(tool)).rejects.toThrow('lacks "countEffects"');
  await expect(crashTest({ ...tool, effect: 'read' }, options)).rejects.toThrow('needs a write');
  expect(refunds).toEqual([]);
});
