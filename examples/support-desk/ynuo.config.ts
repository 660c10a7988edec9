// A made-up shop, in which every customer has the same three orders. It needs a model.
import { defineAgent, defineTool, ToolError } from 'ynuo';
import { z } from 'zod';

const orders = [
  { id: '1040', item: 'Cast-iron teapot', price: 48, state: 'delivered' },
  { id: '1041', item: 'Espresso machine', price: 620, state: 'delivered' },
  { id: '1042', item: 'Linen apron', price: 32, state: 'on its way' },
];

const listOrders = defineTool({
  name: 'list_orders',
  description: "Lists the customer's orders, oldest first, with prices in euros.",
  effect: 'read',
  input: z.object({}),
  // A real tool looks up `context.principal.id`, which the server sets and no model can change.
  run: () => orders,
});

const refundOrder = defineTool({
  name: 'refund_order',
  description: 'Refunds one order in full. `amount` is its price in euros.',
  input: z.object({ orderId: z.string(), amount: z.number() }),
  approval: true,
  // All customers have the same order numbers here, so the key names the customer too. `ynuo chat` may have none.
  once: ({ orderId }, { principal }) => [principal?.id ?? 'terminal', orderId],
  delivery: 'at-least-once',
  run({ orderId, amount }, { requestId }) {
    if (!orders.some(({ id, price }) => id === orderId && price === amount))
      throw new ToolError(`There is no order ${orderId} with the price ${amount}.`, { retryable: false });
    // A real tool gives `requestId` to the payment service as its idempotency key.
    return { refunded: amount, receipt: requestId.slice(0, 8) };
  },
});

export default defineAgent({
  name: 'support',
  instructions:
    'You are the support desk of Hearth, a kitchen shop. Look orders up before you speak of them. ' +
    'Answer in a few friendly sentences of plain text.',
  tools: [listOrders, refundOrder],
});
