import { randomUUID } from 'node:crypto';
import { appendFileSync } from 'node:fs';
import { defineAgent, defineTool, ToolError } from 'ynuo';
import { z } from 'zod';

/** The tools work only in the test's own process, which makes the recorded tasks. Elsewhere a call leaves a trace. */
function real<Args, Result>(run: (args: Args) => Result) {
  return (args: Args) => {
    if (process.env.PAYER_TRACE) appendFileSync(process.env.PAYER_TRACE, 'real call\n');
    return run(args);
  };
}

let polls = 0;
const read = (name, run) =>
  defineTool({ name, description: name, effect: 'read', input: z.object({ id: z.string() }), run: real(run) });
const invoice = read('invoice', ({ id }) => {
  if (id === 'lost') throw new ToolError('No such invoice.', { retryable: false });
  return { vendor: 'Acme', amount: 250, contact: 'ann@acme.test', note: 'signed hush-hush-value' };
});
const poll = read('poll', () => ++polls);

const payment = z.object({
  vendor: z.string(),
  amount: z.number(),
  contact: z.email().optional(),
  currency: z.string().default('EUR'),
  reference: z.string().default(() => Math.random().toString(36)),
});
const write = (name, options) => defineTool({ name, description: name, input: payment, unmask: true, ...options });
const pay = write('pay', { run: real(() => ({ id: randomUUID() })), compensate: real(() => null) });
const wire = write('wire', { approval: true, run: real(() => 'wired-ok') });
const flaky = write('flaky', { run: real(() => Promise.reject(new Error('The line went dead.'))) });

const redact = { personal: true, secrets: ['hush-hush-value'] };
const { MODEL_URL } = process.env;
const clerk = defineAgent({
  name: 'clerk',
  tools: [invoice],
  redact,
  templates: { look: { steps: [{ id: 'look', tool: 'invoice', args: { id: 'by-clerk' } }] } },
});

export const payer = (url = MODEL_URL) =>
  defineAgent({
    name: 'payer',
    tools: [invoice, poll, pay, wire, flaky],
    team: [clerk],
    model: url ? { name: 'scripted', baseURL: url, apiKey: 'key-of-the-model' } : undefined,
    redact,
  });

export default payer();
