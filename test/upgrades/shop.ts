// The agent whose tasks filled the recorded stores, and that must still find all of it there.
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { defineAgent } from 'ynuo';
import { modelByRole } from '../support/harness.js';
import { listenOnLoopback } from '../support/loopback.js';
import { spy, writeSpy } from '../support/tools.js';

export const who = { principal: { id: 'customer-7' }, session: 'counter' };
export const address = 'buyer@example.com';
export const invoice = `Invoice for ${address}. ${'条目 '.repeat(600)}End.`;

/** Tells texts about details from all others. */
async function embedder() {
  const vectorOf = (text) => (text.includes('details') ? [0.6, 0.8] : [0.8, -0.6]);
  const server = createServer(async (request, response) => {
    const input = [(await json(request)).input].flat();
    response.setHeader('content-type', 'application/json');
    response.end(JSON.stringify({ data: input.map((text, index) => ({ index, embedding: vectorOf(text) })) }));
  });
  const { origin } = await listenOnLoopback(server);
  return { name: 'details', baseURL: `${origin}/v1` };
}

export async function shop() {
  const input = { type: 'object', properties: { id: { type: 'string' } }, required: ['id'] };
  const model = await modelByRole({
    plan: { code: ["look = get_order({id: '1042'})"] },
    preferences: { preferences: [{ topic: 'order details', quote: 'I prefer short order details', everyTask: false }] },
    text: 'It is paid.',
  });
  const tools = [
    spy('get_order', { input, run: () => 'paid' }),
    spy('get_invoice', { run: () => invoice }),
    writeSpy('book', { compensate: () => {}, once: () => 'seat 12', caps: [{ name: 'seats', max: 5 }] }),
    writeSpy('refund', { approval: true }),
  ];
  const agent = defineAgent({
    name: 'shop',
    tools,
    memory: true,
    redact: { personal: true },
    model: { ...model.config, prices: { input: 2, output: 8 } },
    embeddingModel: await embedder(),
  });
  return { agent, model };
}
