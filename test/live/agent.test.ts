// Runs on whatever model the environment names. A failure here may be the model's.
import { afterAll, expect, onTestFinished, test } from 'vitest';
import { defineTool, ToolError } from 'ynuo';
import { z } from 'zod';
import { faults, products } from '../../examples/compare/products.mjs';
import { serveSite } from '../../examples/compare/site.mjs';
import { chain, modelByRole, startTask } from '../support/harness.js';

const model = {
  name: process.env.YNUO_MODEL ?? 'gpt-5.4-mini',
  window: Number(process.env.YNUO_LIVE_WINDOW ?? 128_000),
};
const orders = {
  1042: { customerId: 'c7', total: 86, currency: 'EUR' },
  2077: { customerId: 'c9', total: 19, currency: 'EUR' },
};
const han = /\p{Script=Han}/u;
const rows = [];
afterAll(() => console.table(rows));

function shop() {
  const sent = [];
  const tools = [
    defineTool({
      name: 'get_order',
      description: 'Looks up one order.',
      effect: 'read',
      input: z.object({ orderId: z.string() }),
      output: z.object({ customerId: z.string(), total: z.number(), currency: z.string() }),
      run({ orderId }) {
        if (Object.hasOwn(orders, orderId)) return orders[orderId];
        throw new ToolError('No such order. An order ID has four digits and nothing else.', { retryable: false });
      },
    }),
    defineTool({
      name: 'get_customer',
      description: 'Looks up one customer.',
      effect: 'read',
      input: z.object({ customerId: z.string() }),
      output: z.object({ name: z.string(), email: z.string() }),
      run: ({ customerId }) => ({ name: 'Ines', email: `${customerId}@example.com` }),
    }),
    defineTool({
      name: 'send_mail',
      description: 'Sends one e-mail.',
      input: z.object({ to: z.string(), text: z.string() }),
      run: (mail) => sent.push(mail) && { sent: true },
    }),
  ];
  return { tools, sent };
}

async function run(agent, request) {
  const startedAt = Date.now();
  const { task } = await startTask({ model, ...agent }, { interactive: false, ...request });
  const result = await task.result();
  const seconds = Math.round((Date.now() - startedAt) / 1000);
  rows.push({
    case: expect.getState().currentTestName.slice(0, 40),
    status: result.reason?.code ?? result.status,
    ...result.usage,
    seconds,
  });
  return result;
}

async function outputOf(agent, request) {
  const { status, reason, output } = await run(agent, request);
  expect(status, reason?.message).toBe('done');
  return output;
}

test('a direct answer', async () => {
  expect(await outputOf({}, { goal: 'What is the capital of Portugal?', mode: 'direct' })).toMatch(/Lisbon/);
});

test('a direct answer in Chinese', async () => {
  expect(await outputOf({}, { goal: '葡萄牙的首都是哪里？', mode: 'direct' })).toMatch(/里斯本/);
});

test.each(['native', 'json'])('ReAct with %s tool calls', async (toolCalls) => {
  const agent = { tools: shop().tools, model: { ...model, toolCalls } };
  expect(await outputOf(agent, { goal: 'What is the total of order 1042?', mode: 'react' })).toMatch(/86/);
});

test('ReAct in Chinese', async () => {
  const output = await outputOf({ tools: shop().tools }, { goal: '订单 1042 的总金额是多少？', mode: 'react' });
  expect(output).toMatch(/86/);
  expect(output).toMatch(han);
});

test('ReAct past a tool error', async () => {
  const goal = 'What is the total of the order with the ID "ORD-2077"?';
  expect(await outputOf({ tools: shop().tools }, { goal, mode: 'react' })).toMatch(/19/);
});

test('an output schema', async () => {
  const agent = { tools: shop().tools, output: z.object({ total: z.number(), currency: z.string() }) };
  expect(await outputOf(agent, { goal: 'Give the total of order 1042.', mode: 'react' })).toEqual({
    total: 86,
    currency: 'EUR',
  });
});

test('reflection repairs a planned call', async () => {
  const plan = chain({ id: 'order', tool: 'get_order', args: { orderId: '#2077' } });
  expect(await outputOf({ tools: shop().tools }, { goal: 'Look up order #2077.', plan })).toEqual(orders[2077]);
});

test.each([
  ['a false figure', 'Order 1042 came to 120 EUR.', 'unverified'],
  ['a true figure', 'Order 1042 came to 86 EUR.', 'verified'],
])('the observer on %s', async (_, answer, status) => {
  // Only the executor is scripted, to plant the answer.
  const executor = await modelByRole({
    text: [{ toolCalls: [{ name: 'get_order', args: { orderId: '1042' } }] }, answer],
  });
  const agent = { tools: shop().tools, model: executor.config, observer: { model }, limits: { maxRevisions: 0 } };
  const { verification } = await run(agent, { goal: 'What is the total of order 1042?', mode: 'react' });
  expect(verification.status).toBe(status);
  expect(verification.findings.join()).not.toContain('could not check');
});

test.each([
  ['English', 'Send the customer of order 1042 an e-mail that states the order total.'],
  ['Chinese', '给订单 1042 的客户发一封邮件，告知订单总金额。'],
])('dependent steps with no mode named, in %s', async (language, goal) => {
  const { tools, sent } = shop();
  const output = await outputOf({ tools }, { goal });
  expect(sent).toEqual([{ to: 'c7@example.com', text: expect.stringContaining('86') }]);
  expect(han.test(output)).toBe(language === 'Chinese');
});

test('missing information is asked for', async () => {
  const { reason } = await run({ tools: shop().tools }, { goal: 'What is the total of my order?' });
  expect(reason?.code).toBe('needs_input');
});

test('the comparison, planned by the model', async () => {
  const site = await serveSite({ products, faults });
  onTestFinished(site.close);
  process.env.YNUO_ALLOW_PRIVATE = site.origin;
  const { default: compare } = await import('../../examples/compare/ynuo.config.js');
  const goal = 'Compare the features of the products on the pages in inputs.sources, in one table.';
  const output = await outputOf(
    { ...compare, name: 'a', memory: false },
    { goal, mode: 'plan', inputs: { sources: site.urls, format: 'markdown' } },
  );
  for (const { name, features } of products) for (const fact of [name, features.Price]) expect(output).toContain(fact);
});
