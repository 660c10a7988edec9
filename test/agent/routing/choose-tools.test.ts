import { expect, test } from 'vitest';
import { findMoreTools } from '../../../src/agent/routing/choose-tools.js';
import { namesOf, padding, tool } from './catalogue.js';
import { setUp, shortlist } from './support.js';

const shop = [
  ...padding,
  tool('refund_order', 'Gives the money for an order back.', { notFor: 'Exchanges or store credit.' }),
  tool('exchange_items', 'Swaps the items of an order.'),
  tool('delete_order', 'Erases an order.', { permissions: ['admin'], domain: 'backoffice' }),
  tool('post.label', 'Prints a parcel sticker.'),
];

test('a small catalogue comes back whole with no model call', async () => {
  const tools = padding.slice(0, 40);
  const { model, choose } = await setUp(tools, []);
  expect(await choose('anything')).toEqual({ tools, partial: false });
  expect(model.requests).toEqual([]);
});

test('few tools with huge definitions are shortlisted too', async () => {
  const tools = padding.slice(0, 20).map((one) => ({ ...one, description: 'Reads a gauge. '.repeat(300) }));
  const { chosen } = await setUp(tools, [shortlist(['gauge_3'])]);
  expect(await chosen('gauge 3')).toEqual(['gauge_3']);
});

test('the shortlist is logged with its reasons, and paid for once', async () => {
  const { model, task, choose } = await setUp(shop, [shortlist(['refund_order'])]);
  const first = await choose('Refund order 7');
  expect(first).toMatchObject({ tools: [{ name: 'refund_order' }], partial: true });
  expect(await choose('Refund order 7')).toEqual(first);
  expect(model.requests).toMatchObject([{ schemaName: 'shortlist', text: expect.stringContaining('plant (60)') }]);
  const decisions = await task.store.db.selectFrom('events').select('entry').where('type', '=', 'decision').execute();
  expect(decisions).toEqual([{ entry: expect.stringContaining('needed for refund_order') }]);
});

test('a tool that the task may not use is never shown, chosen or found', async () => {
  const { model, task, chosen } = await setUp(shop, [
    shortlist(['delete_order', 'made_up', 'refund_order'], ['backoffice']),
  ]);
  expect(await chosen('Erase order 7')).toEqual(['refund_order']);
  expect(model.requests[0].text).not.toMatch(/delete_order|backoffice/);
  expect(await findMoreTools(task, { tools: task.offeredTools(), query: 'erase' })).toEqual([]);
});

test('a domain that the model names adds tools that retrieval missed', async () => {
  const { chosen } = await setUp(shop, [shortlist(['exchange_items'], ['post'])]);
  expect(await chosen('Swap the shoes and ship them')).toEqual(['exchange_items', 'post.label']);
});

test.each([
  ['Exchange the shoes of order 7', ['exchange_items']],
  ['Give store credit for order 7', ['exchange_items']],
  ['Exchange the shoes and refund the hat', ['refund_order', 'exchange_items']],
  ['Pay it back to the credit card', ['refund_order', 'exchange_items']],
])('notFor has the last word on "%s"', async (need, expected) => {
  const { chosen } = await setUp(shop, [shortlist(['refund_order', 'exchange_items'])]);
  expect(await chosen(need)).toEqual(expected);
});

test('one domain does not crowd another out', async () => {
  const { chosen } = await setUp(shop, [shortlist([...namesOf(padding.slice(0, 20)), 'post.label'])]);
  const names = await chosen('Read the gauges');
  expect(names).toHaveLength(12);
  expect(names).toContain('post.label');
});

test('a tool that has failed in the task goes last', async () => {
  const { task, chosen } = await setUp(shop, [shortlist(['gauge_1', 'gauge_2'])]);
  const call = { requestId: 'r', fingerprint: 'f', effect: 'read', path: '', version: 0, sequence: 0 };
  await task.store.ledger.save(
    task.record,
    { ...call, tool: 'gauge_1', state: 'failed', failures: 1 },
    { type: 'call', message: 'failed' },
  );
  expect(await chosen('Read a gauge')).toEqual(['gauge_2', 'gauge_1']);
});

test.each(['No idea.', shortlist([]), shortlist(['made_up'])])(
  "an unusable reply leaves retrieval's best (%#)",
  async (reply) => {
    const { model, chosen } = await setUp(shop, [reply]);
    expect((await chosen('Refund order 7'))[0]).toBe('refund_order');
    expect(model.requests).toHaveLength(1);
  },
);
