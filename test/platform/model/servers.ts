import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';
import { scriptedModel } from '../../../src/testing/scripted-model.js';
import { listenOnLoopback } from '../../support/loopback.js';

export const hello = { messages: [{ role: 'user', content: 'Hello' }] };
export const refusal = (status, message, rest = {}) => ({ status, body: { error: { message, ...rest } } });
export const events = (...chunks) => chunks.map((chunk) => `data: ${JSON.stringify(chunk)}\n\n`).join('');
export const delta = (fields, finish_reason = null) => ({ choices: [{ delta: fields, finish_reason }] });

let servers = 0;

/** Each model gets a name of its own, so that nothing learned of a server passes to the next on its port. */
export async function scripted(script) {
  const model = await scriptedModel(script);
  onTestFinished(model.close);
  return { ...model, config: { ...model.config, name: `model-${++servers}` } };
}

/** A server whose handler writes the raw response. */
export async function rawServer(handle) {
  const requests = [];
  const server = createServer(async (incoming, response) => {
    const request = { url: incoming.url, headers: incoming.headers, body: await json(incoming) };
    await handle(response, request, requests.push(request) - 1);
  });
  const { origin } = await listenOnLoopback(server);
  return { requests, config: { name: `model-${++servers}`, baseURL: `${origin}/v1` } };
}

export const offer = (name, parameters = { type: 'object' }) => ({ name, description: 'A tool.', parameters });
export const completion = JSON.stringify({ choices: [{ message: { content: 'Hi there' }, finish_reason: 'stop' }] });

/** The request that follows a reply with calls. */
export const answered = ({ message }) => ({
  messages: [
    ...hello.messages,
    message,
    ...message.toolCalls.map(({ id }) => ({ role: 'tool', callId: id, content: 'done' })),
  ],
});
