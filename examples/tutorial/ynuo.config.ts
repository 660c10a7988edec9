// ynuo.config.ts
import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { setTimeout } from 'node:timers/promises';
import { defineAgent, defineTool, ToolError } from 'ynuo';
import { z } from 'zod';

/** Stands for a payment service. It keeps one file for each key, and ignores a key that it has seen. */
function pay(key: string, entry: string): 'paid' | 'already paid' {
  if (existsSync(`payments/${key}`)) return 'already paid';
  mkdirSync('payments', { recursive: true });
  writeFileSync(`payments/${key}`, `${entry}\n`);
  return 'paid';
}

const getOrder = defineTool({
  name: 'get_order',
  description: 'Looks up the total of one order.',
  input: z.object({ orderId: z.string() }),
  effect: 'read',
  run({ orderId }) {
    const total = { '1042': 250, '1043': 180 }[orderId];
    if (!total) throw new ToolError(`There is no order ${orderId}.`, { retryable: false });
    return { total };
  },
});

const refundOrder = defineTool({
  name: 'refund_order',
  description: "Pays an amount back to the customer's card.",
  input: z.object({ orderId: z.string(), amount: z.number() }),
  approval: ({ amount }) => amount > 100,
  timeout: '2m',
  delivery: 'at-least-once',
  async run({ orderId, amount }, { requestId, signal }) {
    if (pay(requestId, `refund of ${amount} for order ${orderId}`) === 'paid') {
      // The reply is slow on purpose, to give you time for a crash.
      console.error(`The money has left. Within a minute, run: kill -9 ${process.pid}`);
      await setTimeout(60_000, undefined, { signal });
    }
    return `Refunded ${amount} for order ${orderId}.`;
  },
});

const giveCredit = defineTool({
  name: 'give_credit',
  description: 'Gives the customer store credit in place of a refund.',
  input: z.object({ orderId: z.string(), amount: z.number() }),
  delivery: 'at-least-once',
  run({ orderId, amount }, { requestId }) {
    pay(requestId, `credit of ${amount} for order ${orderId}`);
    return `Gave ${amount} in store credit for order ${orderId}.`;
  },
});

export default defineAgent({
  name: 'support',
  instructions: 'Settle refund requests. Look the order up first.',
  tools: [getOrder, refundOrder, giveCredit],
});
