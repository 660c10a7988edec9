import { defineAgent, defineTool } from 'ynuo';
import { z } from 'zod';

const payInvoice = defineTool({
  name: 'pay_invoice',
  description: "Pays one invoice from the tenant's account.",
  input: z.object({ invoiceId: z.string() }),
  approval: true,
  // A real tool looks the tenant's credentials up here. The server sets the context, and no model can change it.
  run: ({ invoiceId }, { context }) => ({ paid: invoiceId, account: context.tenant }),
});

export default defineAgent({ name: 'billing', tools: [payInvoice] });
