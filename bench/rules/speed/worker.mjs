// A worker with two empty writes, which differ only in their rules.
import { defineAgent, defineTool } from 'ynuo';
import { serve } from '../../chaos/serve.mjs';

const write = { description: 'Does nothing.', input: { type: 'object' }, run: ({ invoice }) => ({ paid: invoice }) };
const daily = { name: 'daily', by: (_args, { context }) => context.company, amount: ({ cents }) => cents };
const tools = [
  defineTool({ ...write, name: 'plain' }),
  defineTool({
    ...write,
    name: 'ruled',
    once: ({ invoice }, { context }) => [context.company, invoice],
    caps: [{ ...daily, max: 10 ** 15, per: '24h' }],
  }),
];

await serve([defineAgent({ name: 'payables', tools })]);
