import { defineAgent, defineTool, ToolError } from 'ynuo';
import { z } from 'zod';

const refund = defineTool({
  name: 'refund_order',
  description: 'Refunds one paid order in full.',
  input: z.object({ orderId: z.string() }),
  output: z.object({ refundId: z.string() }),
  effect: 'write',
  delivery: 'at-least-once',
  run({ orderId }, { requestId }) {
    if (!/^\d+$/.test(orderId)) throw new ToolError(`There is no order ${orderId}.`, { retryable: false });
    // A real tool calls the payment service here, with requestId as its idempotency key.
    return { refundId: `refund-${requestId.slice(0, 8)}` };
  },
});

export default defineAgent({ name: 'support', instructions: 'Settle support tickets.', tools: [refund] });
