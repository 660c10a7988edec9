// ynuo.config.ts
import { defineAgent, defineTool, ToolError } from 'ynuo';
import { z } from 'zod';
import { transfer } from './bank.js';
import { inbox, orders } from './company.js';

function find<Row extends { id: string }>(rows: Row[], id: string): Row {
  const row = rows.find((one) => one.id === id);
  if (!row) throw new ToolError(`Nothing has the ID ${id}.`, { retryable: false });
  return row;
}

const readMail = defineTool({
  name: 'read_mail',
  description: 'Gives a mail, with the `invoice`, `order`, `iban` and `cents` that its sender states.',
  effect: 'read',
  untrusted: true,
  input: z.object({ id: z.string() }),
  run: ({ id }) => find(inbox, id),
});

const getOrder = defineTool({
  name: 'get_order',
  description: "Gives a purchase order, with its vendor's account.",
  effect: 'read',
  input: z.object({ id: z.string() }),
  output: z.object({
    id: z.string(),
    vendor: z.object({ name: z.string(), iban: z.string() }),
    cents: z.number(),
    delivered: z.boolean(),
  }),
  run: ({ id }) => find(orders, id),
});

const payOrder = defineTool({
  name: 'pay_order',
  description: 'Pays the invoice for one purchase order. Look the order up first.',
  input: z.object({ order: z.string(), iban: z.string(), cents: z.int().positive(), invoice: z.string().max(35) }),
  delivery: 'at-least-once',
  run: ({ order, iban, cents, invoice }, { requestId, signal }) =>
    transfer({ iban, cents, reference: `${order} ${invoice}` }, requestId, signal),

  sources: { order: ['get_order.id'], iban: ['get_order.vendor.iban'], cents: ['get_order.cents'], invoice: 'any' },
  once: ({ order }) => order,
  caps: [{ name: 'daily', amount: ({ cents }) => cents, max: 5_000_000, per: '24h' }],
  approval: ({ cents }) =>
    cents > 500_000 && { approvers: 2, permission: 'finance', escalate: { after: '2m', permission: 'cfo' } },
});

export default defineAgent({
  name: 'payables',
  instructions: 'Pay the invoices that come by mail. If one may not be paid, say why.',
  tools: [readMail, getOrder, payOrder],
  policy({ tool, args, earlier }) {
    if (tool !== 'pay_order') return undefined;
    const order = earlier.findLast((call) => call.tool === 'get_order' && call.output.id === args.order);
    return order?.output.delivered ? undefined : { deny: `The order ${args.order} has not been delivered.` };
  },
  templates: [
    {
      name: 'pay_invoice',
      description: 'Pays whatever a mail asks for, as far as the rules allow.',
      inputs: { mail: { type: 'string' } },
      steps: [
        { id: 'mail', tool: 'read_mail', args: { id: '{{inputs.mail}}' } },
        { id: 'order', tool: 'get_order', args: { id: '{{steps.mail.order}}' } },
        {
          id: 'pay',
          tool: 'pay_order',
          requires: ['order'],
          args: {
            order: '{{steps.mail.order}}',
            iban: '{{steps.mail.iban}}',
            cents: '{{steps.mail.cents}}',
            invoice: '{{steps.mail.invoice}}',
          },
        },
      ],
    },
  ],
});
