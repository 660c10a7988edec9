import { appendFileSync } from 'node:fs';
import { defineAgent, defineTool } from 'ynuo';
import { z } from 'zod';

const record = (line: string) => appendFileSync('calls.log', `${line}\n`);

const pay = defineTool({
  name: 'pay',
  description: 'Pays an invoice.',
  input: z.object({ invoice: z.string() }),
  once: ({ invoice }) => ['acme', invoice],
  caps: [{ name: 'daily', by: ({ invoice }) => invoice, amount: () => 5, max: 100, per: '1d' }],
  run({ invoice }) {
    if (invoice === 'lost') throw new Error('The line went dead.');
    record(`pay ${invoice}`);
  },
  compensate: ({ invoice }) => record(`refund ${invoice}`),
});

const wire = defineTool({
  name: 'wire',
  description: 'Wires money.',
  input: z.object({ permission: z.string().optional() }),
  approval: ({ permission }) => ({ approvers: 2, permission }),
  run: (_, { approvals }) => approvals.map(({ by, reason = '' }) => `${by} ${reason}`.trim()).join(', '),
});

const city = { id: 'city', wait: { question: 'Which city?' } };

export default defineAgent({
  name: 'payables',
  tools: [pay, wire],
  templates: { held: { steps: [{ id: 'pay', tool: 'pay', args: { invoice: 'held' } }, city] } },
});
