import { once } from 'node:events';
import { jsonSchema, tool } from 'ai';
import { expect, test } from 'vitest';
import { fromAiSdk } from 'ynuo/tools';
import { z } from 'zod';
import { eventually, nextWait, serve } from '../../support/harness.js';
import { modelOf, planOf, run } from '../mcp/support.js';

test('AI SDK tools run in tasks, with their approvals, iterables and signals', async () => {
  const calls = [];
  const tools = {
    refund: tool({
      description: 'Refunds an amount.',
      inputSchema: jsonSchema({ type: 'object', properties: { amount: { type: 'number' } }, required: ['amount'] }),
      needsApproval: async ({ amount }) => amount > 100,
      execute: async ({ amount }, call) => calls.push(call) && { refunded: amount },
    }),
    follow: tool({
      description: 'Follows a parcel.',
      inputSchema: z.object({ forever: z.boolean().default(false) }),
      async *execute({ forever }, call) {
        calls.push(call);
        yield { state: 'on its way' };
        if (forever) await once(call.abortSignal, 'abort');
        yield { state: 'delivered' };
      },
    }),
  };
  const model = await modelOf([{ toolCalls: [{ name: 'refund', args: { amount: 500 } }] }, 'Refunded.']);
  const { ynuo } = await serve({
    name: 'shop',
    model: model.config,
    tools: fromAiSdk(tools, { tools: { follow: { effect: 'read' } } }),
  });

  const large = await ynuo.start({ goal: 'Refund 500', mode: 'react', context: { tenant: 'a' } });
  const wait = await nextWait(large);
  expect(calls).toEqual([]);
  await large.approve(wait.id, { by: 'ann' });
  const { effects } = await large.result();
  expect(calls).toMatchObject([{ toolCallId: effects[0].requestId, experimental_context: { tenant: 'a' } }]);

  const steps = [
    { id: 'small', tool: 'refund', args: { amount: 5 } },
    { id: 'follow', tool: 'follow', requires: ['small'] },
  ];
  expect(await run(ynuo, planOf(...steps))).toMatchObject({
    output: { state: 'delivered' },
    effects: [{ tool: 'refund' }],
  });

  const endless = await ynuo.start(planOf({ id: 'follow', tool: 'follow', args: { forever: true } }));
  await eventually(async () => (await endless.status()).steps[0]?.progress?.state === 'on its way');
  await endless.abort();
  await eventually(() => calls[3].abortSignal.aborted);
});

test("a description that is a function is worded for each task's context", async () => {
  const description = ({ context }) => `Refunds in ${context.shop.currency}.`;
  const model = await modelOf(() => 'Fine.');
  const tools = fromAiSdk({ refund: tool({ description, inputSchema: z.object({}), execute() {} }) });
  const { ynuo } = await serve({ name: 'shop', model: model.config, tools });
  for (const context of [{ shop: { currency: 'EUR' } }, { shop: { currency: 'JPY' } }, {}])
    await run(ynuo, { goal: 'Hello', mode: 'react', context });
  const told = model.requests.map(({ body }) => body.tools[0].function.description.split('\n')[0]);
  expect(told).toEqual(['Refunds in EUR.', 'Refunds in JPY.', 'refund']);
});

test('a failure that toModelOutput reports fails the step, once and with no effect', async () => {
  let calls = 0;
  const charge = tool({
    inputSchema: z.object({ output: z.any() }),
    execute: () => ++calls,
    toModelOutput: ({ input }) => input.output,
  });
  const { ynuo } = await serve({ name: 'shop', tools: fromAiSdk({ charge }) });
  const outputs = [
    { type: 'error-text', value: 'Card declined' },
    { type: 'error-json', value: { why: 'Card declined' } },
    { type: 'execution-denied', reason: 'Card declined' },
  ];
  for (const output of outputs) {
    expect(await run(ynuo, planOf({ id: 'charge', tool: 'charge', args: { output } }))).toMatchObject({
      status: 'failed',
      reason: { message: expect.stringContaining('Card declined') },
      effects: [],
    });
  }
  expect(calls).toBe(outputs.length);
});
