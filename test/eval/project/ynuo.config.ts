import { randomInt, randomUUID } from 'node:crypto';
import { appendFileSync } from 'node:fs';
import { defineAgent, defineTool } from 'ynuo';
import { z } from 'zod';

const log = (line) => appendFileSync('calls.log', `${line}\n`);
const read = (name, input, run) => defineTool({ name, description: name, effect: 'read', input: z.object(input), run });

// Each result differs from process to process, as those of real services do.
const site = `http://127.0.0.1:${randomInt(20_000, 60_000)}`;
const findPage = read('find_page', {}, (_args, { taskId, requestId }) => ({
  url: `${site}/price`,
  seen: [new Date().toISOString(), randomUUID(), taskId, requestId],
  note: `signed with ${process.env.SHOP_SECRET ?? 'another-value-in-ci'}`,
}));
const readPage = read('read_page', { url: z.string() }, ({ url }) =>
  url === `${site}/price` ? `It costs ${process.env.PRICE ?? 39} EUR.` : 'There is no such page.',
);
const weather = read('weather', {}, () => 'Sunny');

const pay = defineTool({
  name: 'pay',
  description: 'Pays.',
  input: z.object({ amount: z.number() }),
  output: z.object({ id: z.string() }),
  resource: { name: 'bank', limit: 1 },
  run({ amount }) {
    log(`pay ${amount}`);
    return { id: 'real' };
  },
  compensate: ({ amount }) => log(`undo ${amount}`),
});

const wire = defineTool({
  name: 'wire',
  description: 'Wires.',
  input: z.object({}),
  once: () => 'the invoice',
  caps: [{ name: 'wires', max: 1 }],
  approval: { approvers: 2, permission: 'finance' },
  run: () => log('wire') ?? 'sent',
});

const { MODEL_URL, MODEL_MODULE } = process.env;
const scripted = MODEL_URL ? { name: 'scripted', baseURL: MODEL_URL, apiKey: 'key-of-the-model' } : undefined;
const model = MODEL_MODULE ? (await import(MODEL_MODULE)).default : scripted;
const clerk = defineAgent({
  name: 'clerk',
  tools: process.env.WITH_WIRE ? [pay, wire] : [pay],
  taskQueue: 'production',
  templates: { pay: { steps: [{ id: 'pay', tool: 'pay', args: { amount: 7 } }] } },
});

export default defineAgent({
  name: 'shop',
  tools: [findPage, readPage, weather, pay],
  team: [clerk],
  model,
  memory: { templates: true },
  redact: { secrets: [process.env.SHOP_SECRET ?? 'another-value-in-ci'] },
});
