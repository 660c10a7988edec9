// The real `Chat` behind `useChat` talks to the handler over a socket. All tests share one worker.

import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { Chat } from '@ai-sdk/react';
import { getRequestListener, serve } from '@hono/node-server';
import {
  DefaultChatTransport,
  isToolUIPart,
  lastAssistantMessageIsCompleteWithApprovalResponses,
  lastAssistantMessageIsCompleteWithToolCalls,
  validateUIMessages,
} from 'ai';
import express from 'express';
import { Hono } from 'hono';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { defineAgent, defineTool, ToolError } from 'ynuo';
import { createHandler } from 'ynuo/http';
import { createTestEnvironment, scriptedModel } from 'ynuo/testing';
import { z } from 'zod';
import { ChatConnection } from '../../src/react/chat-connection.js';
import { readMessage, textOf } from '../../src/react/chat-message.js';
import { eventually, nextWait } from '../support/harness.js';
import { temporalAddress } from '../support/temporal-address.js';
import { gate } from '../support/tools.js';

const writes = new Map();
const wrote = (id, what) => void writes.set(id, [...(writes.get(id) ?? []), what]);
const input = z.object({ note: z.string() });
const tool = (name, rest) => defineTool({ name, description: `Does ${name}.`, input, ...rest });
const latePayments = new Map();
const secondThoughts = gate();
const tools = [
  tool('pay', { run: (_, { principal }) => wrote(principal.id, 'pay') }),
  tool('pay_late', {
    timeout: '200ms',
    run: (_, { principal }) => new Promise((answer) => latePayments.set(principal.id, answer)),
  }),
  tool('look_up', { effect: 'read', run: () => ({ margin: 'inner-result' }) }),
  tool('break_down', {
    effect: 'read',
    run() {
      throw new ToolError('inner-error', { retryable: false });
    },
  }),
  tool('reserve', {
    run: (_, { principal }) => wrote(principal.id, 'reserve'),
    compensate: (_, __, { principal }) => wrote(principal.id, 'release'),
  }),
  tool('wire', { approval: { approvers: 1 }, run: (_, { principal }) => wrote(principal.id, 'wire') }),
  tool('refund', { approval: true, run: (_, { principal, context }) => wrote(principal.id, `refund ${context.shop}`) }),
];

const answer = 'Here is the answer, in several pieces.';

/** A message such as "Please use look_up, refund." makes the model call those tools in turn, and then answer. */
function script({ body, text, schemaName }) {
  if (text.includes('Fail now')) return { status: 400, body: { error: { message: 'inner-reason' } } };
  if (text.includes('Berlin')) return schemaName ? { json: { answer: 'Sent to Berlin.' } } : 'Sent to Berlin.';
  if (schemaName === 'plan') return { json: { code: ["$ask('Which address?')"] } };
  if (text.includes('Think it over')) return secondThoughts.opened.then(() => 'Left as it is.');
  if (text.includes('Never mind')) return 'Left as it is.';
  if (text.includes('then fail') && body.messages.some(({ role }) => role === 'tool')) return { status: 400, body: {} };
  const made = body.messages.filter(({ role }) => role === 'tool').length;
  const name = text.match(/Please use ([\w, ]+)\./)?.[1].split(', ')[made];
  return name ? { toolCalls: [{ name, args: { note: 'inner-args' } }] } : answer;
}

let [model, environment] = [];
beforeAll(async () => {
  model = await scriptedModel(script);
  const agents = [defineAgent({ name: 'support', tools, model: model.config })];
  environment = await createTestEnvironment({ agents, address: temporalAddress() });
});
afterAll(async () => {
  await environment?.close();
  await model?.close();
});

function authorize(request) {
  const id = request.headers.get('x-user');
  return id && { principal: { id }, context: { shop: 'north' } };
}

// Other test files share this process, so the adapter must leave the global Request and Response alone.
const adapter = { hostname: '127.0.0.1', overrideGlobalObjects: false };
const mounts = {
  hono: (handler) =>
    serve({ fetch: new Hono().all('/api/chat/*', (c) => handler(c.req.raw)).fetch, port: 0, ...adapter }),
  express: (handler) => express().use('/api/chat', getRequestListener(handler, adapter)).listen(0, '127.0.0.1'),
};

async function open(options = {}, mount = 'hono') {
  const errors = [];
  const onError = (error) => void errors.push(error);
  const base = { client: environment.client, agent: 'support', mode: 'react', authorize, onError };
  const server = mounts[mount](createHandler({ ...base, ...options }));
  onTestFinished(() => server.close().closeAllConnections());
  await once(server, 'listening');
  const { port } = server.address();
  const api = `http://127.0.0.1:${port}/api/chat`;
  function shutDown() {
    server.close().closeAllConnections();
    return () => once(server.listen(port, '127.0.0.1'), 'listening');
  }
  const user = randomUUID();
  const id = 'chat 1/ü';
  const at = (action) => `${api}/${encodeURIComponent(id)}/${action}`;
  const get = (action, as = user) => fetch(at(action), { headers: { 'x-user': as } });
  const request = (url, body, headers) =>
    fetch(url, {
      method: 'POST',
      body,
      duplex: 'half',
      headers: { 'x-user': user, 'content-type': 'application/json', ...headers },
    });
  const post = (body, headers) => request(api, JSON.stringify({ id, ...body }), headers);
  const newChat = (messages = []) =>
    new Chat({
      id,
      messages,
      transport: new DefaultChatTransport({ api, headers: { 'x-user': user } }),
      sendAutomaticallyWhen: lastAssistantMessageIsCompleteWithApprovalResponses,
    });
  const stored = () => environment.client.messages({ agent: 'support', session: id, principal: { id: user } });
  const task = async () => environment.client.task((await stored()).at(-1).taskId);
  const stop = (headers) => request(at('stop'), undefined, headers);
  async function history() {
    const messages = await (await get('messages')).json();
    await validateUIMessages({ messages });
    return messages;
  }
  /** What `useAgentChat` renders. */
  function connect() {
    const page = new ChatConnection(id, { api, headers: { 'x-user': user } });
    onTestFinished(page.subscribe(() => {}));
    const shows = () => shown(page.chat.messages);
    const reaches = (phase) => eventually(() => page.getState().phase === phase);
    return { page, shows, reaches, say: (text) => page.send([{ type: 'text', text }]) };
  }
  const requests = { get, post, request, stop, history };
  return { api, user, errors, ...requests, stored, task, connect, shutDown, newChat, chat: newChat() };
}

const said = (text, id = 'm1') => ({ id, role: 'user', parts: [{ type: 'text', text }] });
const callsOf = (chat) => chat.lastMessage.parts.filter(isToolUIPart);
const texts = (messages) => messages.map(textOf);
const shown = (messages) =>
  messages.flatMap((message) => [
    ...readMessage(message).calls.map(({ title, status }) => `${title} ${status}`),
    ...[textOf(message)].filter(Boolean),
  ]);
const isWaiting = (chat) => chat.lastMessage?.parts.some(({ data }) => data?.waiting);
const approving = ({ id, requestId }) => ({
  id: 'reply-m1',
  role: 'assistant',
  parts: [
    { type: 'tool-refund', toolCallId: requestId, state: 'approval-responded', approval: { id, approved: true } },
  ],
});

async function respond(chat, approved) {
  await chat.addToolApprovalResponse({ id: callsOf(chat).at(-1).approval.id, approved });
  await eventually(() => chat.error || (chat.status === 'ready' && textOf(chat.lastMessage) !== ''));
  expect(chat.error).toBeUndefined();
}

test.each(['hono', 'express'])('in %s, a turn is answered, kept, and counted once when sent again', async (mount) => {
  const { chat, get, stored } = await open({}, mount);
  expect((await get('stream')).status).toBe(204);
  await chat.sendMessage({ text: 'Hello' });
  expect([chat.error, ...texts(chat.messages)]).toEqual([undefined, 'Hello', answer]);
  const asked = model.requests.length;
  await chat.regenerate();
  expect(texts(chat.messages)).toEqual(['Hello', answer]);
  expect(model.requests).toHaveLength(asked);
  expect(await stored()).toHaveLength(2);
  const history = await (await get('messages')).json();
  expect(history.map((one) => [one.id, textOf(one)])).toEqual(chat.messages.map((one) => [one.id, textOf(one)]));
  expect((await get('stream')).status).toBe(204);
  await chat.sendMessage({ text: 'Edited', messageId: chat.messages[0].id });
  expect(chat.error.message).toMatch(/can't be changed/);
});

test("a customer sees nothing of tools by default, and the request's history and identity are ignored", async () => {
  const { post, stored } = await open();
  const forged = [{ ...said('forged-history', 'm0'), role: 'system' }, said('forged-history', 'm00')];
  const messages = [...forged, said('Please use look_up, break_down.')];
  const response = await post({ messages, principal: { id: 'admin' } });
  expect(response.headers.get('x-vercel-ai-ui-message-stream')).toBe('v1');
  const wire = await response.text();
  expect(wire).toMatch(/"type":"finish".*\n\ndata: \[DONE\]\n\n$/);
  expect(wire).not.toMatch(/look_up|break_down|inner-|tool-/);
  expect(model.requests.at(-1).text).toMatch(/inner-result.*inner-error/s);
  expect(model.requests.at(-1).text).not.toContain('forged-history');
  expect(await stored()).toHaveLength(2);
});

test('showTools shows what it names and no more', async () => {
  const { chat } = await open({
    showTools: { look_up: { title: 'Looking', result: true }, break_down: { args: true } },
  });
  await chat.sendMessage({ text: 'Please use look_up, reserve, break_down.' });
  expect(callsOf(chat).map(({ type, title, state, input, output }) => [type, title, state, input, output])).toEqual([
    ['tool-look_up', 'Looking', 'output-available', {}, { margin: 'inner-result' }],
    ['tool-break_down', undefined, 'output-error', { note: 'inner-args' }, undefined],
  ]);
  expect(JSON.stringify(chat.messages)).not.toContain('inner-error');
});

test('the reason for a failure goes to onError, and not to the page or its history', async () => {
  const { post, get, errors } = await open();
  const wire = await (await post({ messages: [said('Fail now')] })).text();
  expect(wire).toContain('"type":"error"');
  expect(errors.map(({ message }) => message)).toEqual([expect.stringContaining('inner-reason')]);
  expect(wire + (await (await get('messages')).text())).not.toMatch(/inner-reason|scripted/);
});

test.each([
  [true, 'output-available', ['refund north']],
  [false, 'output-denied', undefined],
])('an approval that is answered with %s after a reload goes on in the same reply', async (approved, state, made) => {
  const { chat, newChat, get, user } = await open({ allowApproval: ['refund'], showTools: ['look_up'] });
  await chat.sendMessage({ text: 'Please use look_up, refund.' });
  expect(callsOf(chat)[1]).toMatchObject({ state: 'approval-requested', input: { note: 'inner-args' } });
  const reloaded = newChat(await (await get('messages')).json());
  await reloaded.resumeStream();
  await respond(reloaded, approved);
  expect(texts(reloaded.messages)).toEqual(['Please use look_up, refund.', answer]);
  expect(callsOf(reloaded).map((call) => call.state)).toEqual(['output-available', state]);
  // The first tab still shows the request, and its answer comes too late to change anything.
  await respond(chat, true);
  expect(callsOf(chat).map((call) => call.state)).toEqual(['output-available', state]);
  expect(writes.get(user)).toEqual(made);
});

test("an approval is neither shown nor taken unless allowed, and another principal can't reach the session", async () => {
  const allowApproval = (_, { principal }) => principal.id === 'other';
  const { chat, post, get, stop, task, user } = await open({ allowApproval });
  const replied = chat.sendMessage({ text: 'Please use refund.' });
  await eventually(() => isWaiting(chat));
  const [wait] = (await (await task()).status()).waitingFor;
  expect((await post({ messages: [approving(wait)] })).status).toBe(403);
  const other = { 'x-user': 'other' };
  expect((await post({ messages: [approving(wait)] }, other)).status).toBe(404);
  expect(await (await get('messages', 'other')).json()).toEqual([]);
  expect((await get('stream', 'other')).status).toBe(204);
  await stop(other);
  expect(writes.get(user)).toBeUndefined();
  await (await task()).approve(wait.id, { by: 'staff' });
  await replied;
  expect([textOf(chat.lastMessage), isWaiting(chat), callsOf(chat)]).toEqual([answer, false, []]);
});

test("a customer is not offered an approval that needs someone else, and never reads a halt's reason", async () => {
  const { chat, post, task, user } = await open({ allowApproval: ['wire'] });
  const halt = await environment.client.halt({ principal: user, reason: 'inner-incident' });
  const replied = chat.sendMessage({ text: 'Please use wire.' });
  await eventually(() => isWaiting(chat));
  const held = await task();
  expect((await held.status()).warning.code).toBe('halted');
  await environment.client.lift(halt.id);
  const wait = await nextWait(held);
  const refused = await post({ messages: [approving(wait)] });
  expect([refused.status, await refused.text()]).toEqual([403, expect.stringContaining('someone else must approve')]);
  await held.approve(wait.id, { by: 'staff' });
  await replied;
  expect([textOf(chat.lastMessage), callsOf(chat), writes.get(user)]).toEqual([answer, [], ['wire']]);
  expect(JSON.stringify(chat.messages)).not.toContain('inner-incident');
});

test('a question ends the reply, and the next message answers it', async () => {
  const { chat } = await open({ mode: undefined });
  await chat.sendMessage({ text: 'Send my parcel' });
  await chat.sendMessage({ text: 'Berlin' });
  expect(texts(chat.messages)).toEqual(['Send my parcel', 'Which address?', 'Berlin', 'Sent to Berlin.']);
});

test('a caller who has moved to another shop can neither write to their open task nor approve its call', async () => {
  let shop = 'north';
  const moving = (request) => ({ ...authorize(request), context: { shop } });
  const { chat, post, task, user } = await open({ authorize: moving, allowApproval: ['refund'] });
  await chat.sendMessage({ text: 'Please use refund.' });
  const [wait] = (await (await task()).status()).waitingFor;
  shop = 'south';
  for (const message of [said('Go on', 'm2'), approving(wait)])
    expect((await post({ messages: [message] })).status).toBe(409);
  expect(writes.get(user)).toBeUndefined();
  shop = 'north';
  await respond(chat, true);
  expect(writes.get(user)).toEqual(['refund north']);
});

test('a request that the model is reconsidering is not asked again', async () => {
  const { chat, newChat, task, user } = await open({ allowApproval: ['refund'] });
  await chat.sendMessage({ text: 'Please use refund.' });
  const later = newChat();
  const sent = later.sendMessage({ text: 'Think it over' });
  await eventually(async () => (await (await task()).status()).waitingFor[0]?.reconsidering);
  // A reply that asked again would end by now.
  await Promise.race([sent, sleep(500)]);
  secondThoughts.open();
  await sent;
  expect([later.error, textOf(later.lastMessage), writes.get(user)]).toEqual([undefined, 'Left as it is.', undefined]);
});

test('a message in mid-task is answered once, below it', async () => {
  const { chat, user } = await open({ showTools: ['look_up'] });
  const first = chat.sendMessage({ text: 'Please use look_up, refund.' });
  await eventually(() => isWaiting(chat));
  await Promise.all([first, chat.sendMessage({ text: 'Never mind' })]);
  expect(texts(chat.messages)).toEqual(['Please use look_up, refund.', '', 'Never mind', 'Left as it is.']);
  expect(chat.messages.map(({ parts }) => parts.filter(isToolUIPart).length)).toEqual([0, 1, 0, 0]);
  expect(writes.get(user)).toBeUndefined();
});

test.each([
  ['hono', undefined, ['reserve', 'release']],
  ['express', false, ['reserve']],
])('in %s, hanging up ends only the follower, and stop ends the task', async (mount, rollbackOnStop, made) => {
  const real = environment.client;
  let followers = 0;
  async function send(message) {
    const task = await real.send(message);
    const watch = task.watch.bind(task);
    task.watch = async function* (options) {
      followers++;
      try {
        yield* watch(options);
      } finally {
        followers--;
      }
    };
    return task;
  }
  const client = { ...real, send };
  const { post, get, stop, task, user, errors } = await open({ client, rollbackOnStop, keepAliveMs: 50 }, mount);
  const response = await post({ messages: [said('Please use reserve, refund.')] });
  let wire = '';
  for await (const text of response.body.pipeThrough(new TextDecoderStream())) {
    wire += text;
    if (!/data-waiting.*\n: keep-alive\n/s.test(wire)) continue;
    expect(followers).toBe(1);
    break;
  }
  await eventually(() => followers === 0);
  expect((await (await task()).status()).state).toBe('waiting_input');
  const resumed = await get('stream');
  expect((await stop()).status).toBe(204);
  expect(await resumed.text()).toContain('{"type":"abort"}');
  expect(writes.get(user)).toEqual(made);
  expect([(await stop()).status, errors]).toEqual([204, []]);
});

test.each([
  [
    { pay: { title: 'Payment' }, reserve: {}, refund: {} },
    ['Payment done', 'reserve undone', 'refund withdrawn'],
    'Payment',
    'reserve',
  ],
  [undefined, [], '1 action', '1 action'],
])(
  'a stopped turn says what was done, live and after a reload, with showTools %j',
  async (showTools, calls, kept, undone) => {
    const { chat, stop, history } = await open({ showTools });
    const text = 'Please use pay, reserve, refund.';
    const replied = chat.sendMessage({ text });
    await eventually(() => isWaiting(chat));
    await Promise.all([stop(), replied]);
    const closing = `This was stopped. Done, and still in force: ${kept}. Done, and then undone: ${undone}.`;
    expect(shown(chat.messages)).toEqual([text, ...calls, closing]);
    expect(shown(await history())).toEqual([text, ...calls, closing]);
    if (!showTools) expect(JSON.stringify((await history())[1])).not.toMatch(/pay|reserve|refund|inner-/);
  },
);

test('a turn that fails after a payment says that the payment stands', async () => {
  const { chat, history } = await open();
  await chat.sendMessage({ text: 'Please use pay. And then fail' });
  expect(textOf(chat.lastMessage)).toBe('This could not be finished. Done, and still in force: 1 action.');
  expect(shown(await history())).toEqual(shown(chat.messages));
});

test('a payment that has timed out is unknown, and done once it answers, even after the turn has ended', async () => {
  const { chat, stop, history, user } = await open({ showTools: ['pay_late'] });
  const replied = chat.sendMessage({ text: 'Please use pay_late.' });
  await eventually(() => shown(chat.messages).includes('pay_late unknown'));
  await Promise.all([stop(), replied]);
  expect(callsOf(chat).map(({ state }) => state)).toEqual(['input-available']);
  expect(shown(chat.messages).slice(1)).toEqual([
    'pay_late unknown',
    'This was stopped. May or may not have gone through: pay_late.',
  ]);
  expect(shown(await history())).toEqual(shown(chat.messages));
  latePayments.get(user)('paid');
  await eventually(async () => shown(await history()).includes('pay_late done'));
  expect(shown(await history()).at(-1)).toBe('This was stopped. Done, and still in force: pay_late.');
});

test("a page that sends by itself after tool calls doesn't take the server's calls for its own", async () => {
  const { chat, history } = await open({ showTools: ['look_up'] });
  await chat.sendMessage({ text: 'Please use look_up.' });
  for (const messages of [chat.messages, await history()]) {
    expect(lastAssistantMessageIsCompleteWithToolCalls({ messages })).toBe(false);
    expect(messages[1].parts.map(({ type }) => type)).toEqual(['tool-look_up', 'data-call', 'step-start', 'text']);
    expect(messages[1].parts[0].providerExecuted).toBe(true);
  }
});

test('regenerate replays a message with masked values, and refuses one that was edited', async () => {
  const { post } = await open();
  const regenerate = async (text) => {
    const response = await post({ messages: [said(text)], trigger: 'regenerate-message' });
    return response.text().then(() => response.status);
  };
  const texts = ['Write to ann@shop.example', 'Write to ann@shop.example', 'Write to bob@shop.example', 'Call me'];
  const statuses = [];
  for (const text of texts) statuses.push(await regenerate(text));
  expect(statuses).toEqual([200, 200, 409, 409]);
});

test('the hook sends what waited for a restart once and in order, and lists the chat', async () => {
  const { connect, shutDown, task, stored, api } = await open({ showTools: ['refund'] });
  const { page, shows, reaches, say } = connect();
  await say('Please use refund.');
  await eventually(() => shows().includes('refund waiting'));
  const restart = shutDown();
  await reaches('reconnecting');
  const first = await task();
  await first.approve((await nextWait(first)).id);
  await first.result();
  const sent = say('Never mind');
  await restart();
  expect(await sent).toBe(true);
  await reaches('ready');
  expect(shows()).toEqual(['Please use refund.', 'refund done', answer, 'Never mind', 'Left as it is.']);
  expect([await stored(), page.getState().error]).toMatchObject([{ length: 4 }, undefined]);
  await eventually(() => page.getState().chats.length > 0);
  expect(page.getState().chats).toMatchObject([{ id: 'chat 1/ü', title: 'Please use refund.' }]);
  expect(await (await fetch(`${api}/chats`, { headers: { 'x-user': 'other' } })).json()).toEqual([]);
});

test('the hook shows an approval after a reload, answers it, and reports a message that is refused', async () => {
  const { connect, user } = await open({ allowApproval: ['refund'], maxBodyBytes: 2_000 });
  const first = connect();
  await first.say('Please use refund.');
  await first.reaches('ready');
  const { page, shows, reaches, say } = connect();
  await reaches('ready');
  expect([shows(), first.shows()]).toEqual(Array(2).fill(['Please use refund.', 'refund asking']));
  const [{ approvalId }] = readMessage(page.chat.lastMessage).calls;
  expect(await page.answer(approvalId, true)).toBe(true);
  await reaches('ready');
  expect([shows(), writes.get(user)]).toEqual([['Please use refund.', 'refund done', answer], ['refund north']]);
  expect(await say('x'.repeat(2_000))).toBe(false);
  await reaches('ready');
  expect([shows().length, page.getState().error.message]).toEqual([3, expect.stringMatching(/2000|2,000|large/)]);
});

test('the hook shows a call once when a message comes while staff decide', async () => {
  const { connect, task, history } = await open({ showTools: ['refund'] });
  const { page, shows, reaches, say } = connect();
  await say('Please use refund.');
  await eventually(() => shows().includes('refund waiting'));
  await say('Never mind');
  await eventually(() => shows().includes('Left as it is.'));
  await (await task()).result();
  await reaches('ready');
  expect(shows()).toEqual(['Please use refund.', 'Never mind', 'refund withdrawn', 'Left as it is.']);
  expect([shown(await history()), page.getState().error]).toEqual([shows(), undefined]);
});

test('the hook keeps a question across a reload and a stop', async () => {
  const { connect } = await open({ mode: undefined });
  const first = connect();
  await first.say('Send my parcel');
  await first.reaches('ready');
  const { page, shows, reaches } = connect();
  await reaches('ready');
  expect(shows()).toEqual(['Send my parcel', 'Which address?']);
  await page.stop();
  await reaches('ready');
  expect(shows()).toEqual(['Send my parcel', 'Which address?\n\nThis was stopped. Nothing was changed.']);
});

test("file parts become attachments, and a message is marked as the user's own", async () => {
  const sent = [];
  function send({ attachments, ...message }) {
    sent.push({ attachments, fromUser: message.fromUser });
    return environment.client.send(message);
  }
  const { chat } = await open({ client: { ...environment.client, send } });
  const file = (url) => ({ type: 'file', mediaType: 'text/plain', filename: 'a.txt', url });
  const urls = ['data:text/plain;base64,aMOp', 'data:,h%C3%A9', 'https://shop.example/a.txt'];
  await chat.sendMessage({ files: urls.map(file) });
  const named = { mediaType: 'text/plain', name: 'a.txt' };
  const inline = { ...named, data: Buffer.from('hé') };
  expect(sent).toEqual([{ fromUser: true, attachments: [inline, inline, { ...named, url: urls[2] }] }]);
});

test.each(['hono', 'express'])('in %s, a bad request is refused and starts nothing', async (mount) => {
  const { api, post, get, stop, request, stored, errors, user } = await open({ maxBodyBytes: 2_000 }, mount);
  const messages = [said('Hello')];
  const withPart = (part) => post({ messages: [{ ...said(''), parts: [part] }] });
  const large = JSON.stringify({ id: 'a', messages: [said('x'.repeat(2_000))] });
  const badLists = [[], [null], [said(' ')], [said('Hi', 7)], [{ ...said('Hi'), role: 'system' }]];
  const refusals = {
    401: [post({ messages }, { 'x-user': '' }), get('messages', ''), get('stream', ''), stop({ 'x-user': '' })],
    415: [
      post({ messages }, { 'content-type': 'text/plain; application/json' }),
      stop({ 'content-type': 'application/x-www-form-urlencoded' }),
    ],
    413: [request(api, large), request(api, new Blob([large]).stream())],
    405: [get('stop'), get('other')],
    400: [
      ...['', '{', 'null', '[]'].map((body) => request(api, body)),
      ...badLists.map((list) => post({ messages: list })),
      post({ id: 'x'.repeat(201), messages }),
      withPart(null),
      withPart({ type: 'text', text: 7 }),
      withPart({ type: 'file', mediaType: 'text/plain', url: 'blob:a' }),
      withPart({ type: 'file', mediaType: 'text/plain', url: 'data:;base64,%%' }),
      post({ messages: [approving({ id: 'a' })] }),
      fetch(`${api}/%ff/stream`, { headers: { 'x-user': user } }),
    ],
  };
  for (const [status, responses] of Object.entries(refusals))
    expect((await Promise.all(responses)).map((one) => one.status)).toEqual(responses.map(() => Number(status)));
  expect([await stored(), errors]).toEqual([[], []]);
});

test('a mistake in the options or in authorize serves nothing, and names its remedy', async () => {
  const options = { client: environment.client, agent: 'support' };
  expect(() => createHandler(options)).toThrow(/lacks "authorize"/);
  expect(() => createHandler({ ...options, authorize, showTools: { a: { arg: true } } })).toThrow(
    /Did you mean "args"/,
  );
  const { get, errors } = await open({ authorize: () => true });
  expect((await get('messages')).status).toBe(500);
  expect(errors[0].message).toMatch(/returned no principal/);
});
