import { defineAgent, defineTool } from 'ynuo';
import { z } from 'zod';

const input = z.object({ order: z.string() });
const write = (name, options) =>
  defineTool({ name, description: `Calls ${name} for an order.`, input, run: ({ order }) => ({ order }), ...options });

export const tools = [
  write('pay', {
    once: ({ order }) => order,
    caps: [{ name: 'payments', by: (_, { principal }) => principal.id, max: 1_000_000, per: '30d' }],
  }),
  write('book'),
  write('release', { approval: true }),
  write('lose', {
    settles: 0,
    run() {
      throw new Error('The connection was lost.');
    },
  }),
];

export const defineClerk = (model) => defineAgent({ name: 'clerk', tools, model });

export default defineClerk({ name: 'scripted', baseURL: process.env.MODEL_URL });
