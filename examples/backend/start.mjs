// Run `npx ynuo dev --config examples/backend/ynuo.config.ts` beside this.
import { createClient } from 'ynuo/client';

const ynuo = await createClient();
const task = await ynuo.start({
  agent: 'support',
  id: 'ticket-77',
  goal: 'Refund order 1042',
  // With a model configured, leave the plan out and the model writes one.
  plan: { steps: [{ id: 'refund', tool: 'refund_order', args: { orderId: '1042' } }] },
});
console.log(await task.result());
await ynuo.close();
