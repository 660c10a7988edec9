// Reserves an item and pays for it, in an invented shop whose books are files in the data folder.
// npx ynuo run --config examples/process/ynuo.config.ts --template order \
//   --input order=A1 --input amount=40 --principal ada --permission payments
// An amount above 100 waits for approval. One above 500 fails its check, and the reservation is undone.
import { existsSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { defineAgent, defineTool } from 'ynuo';
import { operateProcess } from 'ynuo/tools';
import { z } from 'zod';

const books = join(process.env.YNUO_HOME || '.ynuo', 'example-shop');
const order = z.string().regex(/^\w{1,40}$/);
const entry = (id: string, kind: string): string => join(books, `${id}.${kind}`);

function record(id: string, kind: string, requestId: string): { requestId: string } {
  mkdirSync(books, { recursive: true });
  writeFileSync(entry(id, kind), requestId);
  return { requestId };
}

const orderStatus = defineTool({
  name: 'order_status',
  description: 'Says whether an order is new, reserved or paid.',
  input: z.object({ order }),
  effect: 'read',
  run: ({ order }) => ({ status: ['paid', 'reserved'].find((kind) => existsSync(entry(order, kind))) ?? 'new' }),
});

const creditStatus = defineTool({
  name: 'credit_status',
  description: "Says whether an amount is within the shop's credit limit.",
  input: z.object({ amount: z.number() }),
  effect: 'read',
  run: ({ amount }) => ({ status: amount <= 500 ? 'within_limit' : 'over_limit' }),
});

const reserve = defineTool({
  name: 'reserve_order',
  description: 'Reserves the items of an order.',
  input: z.object({ order }),
  delivery: 'at-least-once',
  run: ({ order }, { requestId }) => record(order, 'reserved', requestId),
  compensate: ({ order }) => rmSync(entry(order, 'reserved'), { force: true }),
});

const pay = defineTool({
  name: 'pay_order',
  description: 'Pays for a reserved order.',
  input: z.object({ order, amount: z.number().positive() }),
  permissions: ['payments'],
  approval: ({ amount }) => amount > 100,
  delivery: 'at-least-once',
  run: ({ order }, { requestId }) => record(order, 'paid', requestId),
  compensate: ({ order }) => rmSync(entry(order, 'paid'), { force: true }),
});

const args = { order: '{{inputs.order}}' };
const amount = '{{inputs.amount}}';
const orderIs = (status: string) => ({ tool: orderStatus, args, acceptance: { status } });

export default defineAgent({
  name: 'process',
  tools: [orderStatus, creditStatus, reserve, pay],
  templates: [
    operateProcess({
      name: 'order',
      inputs: { order: { type: 'string' }, amount: { type: 'number' } },
      actions: [
        { id: 'reserve', check: orderIs('new'), act: { tool: reserve, args }, confirm: orderIs('reserved') },
        {
          id: 'pay',
          check: { tool: creditStatus, args: { amount }, acceptance: { status: 'within_limit' } },
          act: { tool: pay, args: { ...args, amount } },
          confirm: orderIs('paid'),
        },
      ],
    }),
  ],
});
