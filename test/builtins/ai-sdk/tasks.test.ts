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
