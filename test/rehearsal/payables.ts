import { defineAgent } from 'ynuo';
import { z } from 'zod';
import { spy, writeSpy } from '../support/tools.js';

/** An agent that reads an invoice, pays it once under a daily cap, and mails the receipt. */
export function payables({ pay: payOptions = {}, invoice: invoiceOptions = {}, ...options } = {}) {
  const invoice = spy('invoice', {
    input: z.object({ id: z.number() }),
    run: ({ id }) => ({ id, iban: `DE${id}`, cents: 100 * id }),
    ...invoiceOptions,
  });
  const undone = [];
  const pay = writeSpy('pay', {
    input: z.object({ id: z.number(), iban: z.string(), cents: z.number() }),
    once: ({ id }) => id,
    caps: [{ name: 'daily', amount: ({ cents }) => cents, max: 1_000, per: '24h' }],
    run: ({ id }) => ({ transfer: `T${id}` }),
    compensate: (args) => undone.push(args),
    ...payOptions,
  });
  const mail = writeSpy('mail');
  const agent = defineAgent({ name: 'a', tools: [invoice, pay, mail], ...options });
  return { agent, invoice, pay, mail, undone, calls: () => [invoice, pay, mail].map(({ calls }) => calls.length) };
}

export const read = { id: 'read', tool: 'invoice', args: { id: '{{inputs.id}}' } };
export const pay = {
  id: 'pay',
  tool: 'pay',
  args: { id: '{{inputs.id}}', iban: '{{steps.read.iban}}', cents: '{{steps.read.cents}}' },
};
export const mail = { id: 'mail', tool: 'mail', args: { text: 'Paid as {{steps.pay.transfer}}' } };

export const paying = (id, steps = [read, pay, mail], more = {}) => ({
  agent: 'a',
  plan: { steps },
  inputs: { id },
  ...more,
});
export const code = (...lines) => ({ code: lines, answer: '' });
