import { expect, test, vi } from 'vitest';
import { ToolError } from 'ynuo';
import { z } from 'zod';
import { mapFewAtOnce } from '../../support/few-at-once.js';
import { withAgents } from '../../support/harness.js';
import { hasData, readJson, readJsonLines } from '../../support/shared-data.js';
import { call, callsArePaired, modelFrom, page, tokensSent, tool, toolMessages } from './support.js';

// Hundreds of rounds through a real server take minutes on a busy machine.
vi.setConfig({ testTimeout: 600_000 });

/** Runs one task in react mode on a real server, with only the model scripted. */
async function runTask(script, { goal = 'Count the stock', window, ...agent } = {}) {
  const model = await modelFrom(script);
  return withAgents([{ name: 'clerk', model: { ...model.config, window }, ...agent }], async ({ ynuo, temporal }) => {
    const result = await (await ynuo.start({ agent: 'clerk', goal, mode: 'react' })).result();
    const { historySize } = await temporal.workflow.getHandle(result.taskId).describe();
    return { result, historySize, requests: model.requests };
  });
}

/** A write that keeps a list of its calls. */
function recording(name, more = {}) {
  const calls = [];
  const run = (args, { requestId }) => `${name} ${calls.push({ args, requestId })} done`;
  return { calls, tool: tool(name, run, { effect: 'write', ...more }) };
}

const read = tool('read', ({ n }) => page(n));
const readsUntil = (rounds) => (_, n) => (n < rounds ? call('read', { n }) : 'Done.');

test('history grows with the number of calls, and not with its square or their results', async () => {
  const tools = [tool('read', ({ n }) => page(n).padEnd(5_000, '.'))];
  const [short, long] = await Promise.all(
    [25, 100].map((rounds) => runTask(readsUntil(rounds), { tools, limits: { maxReactSteps: 101 } })),
  );
  expect(long.result.status).toBe('done');
  expect(long.historySize).toBeGreaterThan(short.historySize * 3);
  expect(long.historySize).toBeLessThan(short.historySize * 4.2);
  expect(long.historySize).toBeLessThan(100 * 5_000);
});

test('an empty balance costs one request, and the reason names it', async () => {
  const body = { error: { code: 'insufficient_quota', message: 'You exceeded your current quota.' } };
  const { result, requests } = await runTask(() => ({ status: 429, body }), { tools: [read] });
  expect(requests).toHaveLength(1);
  expect(result.reason).toEqual({ code: 'model_quota', message: expect.stringContaining('quota') });
});

test('a 503 without Retry-After is tried again', async () => {
  const { result, requests } = await runTask([{ status: 503, body: 'Busy' }, '7'], { tools: [read] });
  expect(result).toMatchObject({ status: 'done', output: '7' });
  expect(requests[1].body).toEqual(requests[0].body);
});

test('null for an optional field reaches the tool as absent', async () => {
  const note = recording('note', { input: z.object({ text: z.string(), tag: z.string().optional() }) });
  await runTask([call('note', { text: 'hi', tag: null }), 'Noted.'], { tools: [note.tool] });
  expect(note.calls.map(({ args }) => args)).toStrictEqual([{ text: 'hi' }]);
});

test("a provider's fields beside a tool call go back unchanged", async () => {
  const fields = { reasoning_content: 'First read.', reasoning_details: [{ signature: 'abc' }] };
  const { requests } = await runTask([{ ...call('read', { n: 1 }), fields }, 'Done.'], { tools: [read] });
  expect(requests[1].body.messages.find(({ role }) => role === 'assistant')).toMatchObject(fields);
});

test('calls with empty or reused ids all run, each under its own request ID', async () => {
  const ship = recording('ship');
  const twice = (id) => ({ toolCalls: [1, 2].map((box) => ({ name: 'ship', args: { box, id }, id })) });
  const { requests } = await runTask([twice(''), twice('same'), 'Shipped.'], { tools: [ship.tool] });
  expect(new Set(ship.calls.map(({ requestId }) => requestId)).size).toBe(4);
  expect(callsArePaired(requests[2])).toBe(true);
});

test('arguments cut off inside a string never reach the tool, the model is told, and repairs are capped', async () => {
  const mail = recording('mail');
  const { result, requests } = await runTask(() => call('mail', '{"text": "Dear Ad'), { tools: [mail.tool] });
  expect(mail.calls).toEqual([]);
  expect(toolMessages(requests[1])[0].content).toContain('cut off');
  expect(requests.filter(({ schemaName }) => !schemaName)).toHaveLength(3);
  expect(result).toMatchObject({ status: 'failed', reason: { code: 'unusable_reply' } });
});

test('JSON after a think tag is read without another model call', async () => {
  const output = z.object({ ok: z.boolean() });
  const { result } = await runTask(['<think>try {a}</think>{"ok":true}'], { tools: [read], output });
  expect(result).toMatchObject({ output: { ok: true }, usage: { modelCalls: 1 } });
});

test('trimming never parts a call from its result', async () => {
  const three = (n) => ({ toolCalls: [0, 1, 2].map((k) => ({ name: 'read', args: { n: n * 3 + k } })) });
  const { result, requests } = await runTask((_, n) => (n < 7 ? three(n) : 'Done.'), { tools: [read], window: 6_000 });
  expect(result.status).toBe('done');
  expect(toolMessages(requests.at(-1)).length).toBeLessThan(21);
  expect(requests.every(callsArePaired)).toBe(true);
});

test('a model that never finishes is ended by a limit, with what was done and the reason', async () => {
  const stamp = recording('stamp');
  const { result } = await runTask((_, n) => call('stamp', { n }), {
    tools: [stamp.tool],
    limits: { maxReactSteps: 4 },
  });
  expect(result).toMatchObject({ status: 'failed', reason: { message: expect.stringContaining('maxReactSteps') } });
  expect(stamp.calls).toHaveLength(4);
  expect(result.effects).toHaveLength(4);
});

test('a trip that is booked, cancelled and booked again is booked twice', async () => {
  const [book, cancel] = [recording('book'), recording('cancel')];
  const script = [...['book', 'cancel', 'book'].map((name) => call(name, { trip: 'Oslo' })), 'Booked.'];
  const { result } = await runTask(script, { tools: [book.tool, cancel.tool] });
  expect(result.status).toBe('done');
  expect(new Set(book.calls.map(({ requestId }) => requestId)).size).toBe(2);
});

test('200 rounds of 4 KB results stay inside a 16k window, with the goal in every request', async () => {
  const limits = { maxReactSteps: 201 };
  const { result, requests } = await runTask(readsUntil(200), { tools: [read], window: 16_000, limits });
  expect(result).toMatchObject({ status: 'done', usage: { modelCalls: 201 } });
  expect(page(0).length).toBeGreaterThan(4_000);
  expect(Math.max(...requests.map(tokensSent))).toBeLessThan(16_000 * 0.65);
  for (const [round, { text }] of requests.entries()) {
    expect(text).toContain('Count the stock');
    if (round > 0) expect(text).toContain(page(round - 1));
  }
});

test('a Chinese goal is the user message, and long Chinese results fit the window', async () => {
  const goal = '查一下三号仓库的库存，并告诉我总数。';
  const tools = [tool('查库存', ({ 仓库 }) => `${仓库}号仓库共有七箱。`.repeat(3_000))];
  const script = ({ toolNames }, n) => (n === 0 ? call(toolNames[0], { 仓库: '三' }) : '三号仓库共有七箱。');
  const { result, requests } = await runTask(script, { goal, tools, window: 8_000 });
  expect(result.output).toBe('三号仓库共有七箱。');
  expect(requests[0].body.messages[1]).toEqual({ role: 'user', content: goal });
  expect(requests[0].text).toContain('in Chinese');
  expect(requests[1].text).toContain('三号仓库共有七箱。');
  expect(tokensSent(requests[1])).toBeLessThan(8_000 * 0.65);
});

test("reflection sends under half the tokens of the step's context, and the step hears what it found", async () => {
  const find = tool('find', () => {
    throw new ToolError('No such shelf.', { retryable: false });
  });
  const turns = [
    ...[1, 2, 3].map((n) => call('read', { n })),
    ...[1, 2].map((shelf) => call('find', { shelf })),
    'Done.',
  ];
  const script = (request) =>
    request.schemaName === 'reflection'
      ? { json: { action: 'retry', reason: 'No such shelves.', fix: 'Use the pages', confidence: 0.8 } }
      : turns.shift();
  const { result, requests } = await runTask(script, { tools: [read, find] });
  const at = requests.findIndex(({ schemaName }) => schemaName === 'reflection');
  expect(result.status).toBe('done');
  expect(tokensSent(requests[at])).toBeLessThan(tokensSent(requests[at - 1]) / 2);
  expect(requests[at + 1].text).toContain('Use the pages');
});

test.skipIf(!hasData('airline-trajectories'))('recorded conversations replay with their calls in order', async () => {
  const conversations = new Map(
    readJsonLines('airline-trajectories', 'trajectories.jsonl').map(({ id, messages }) => [
      id,
      {
        goal: `[${id}] ${messages[0].content}`,
        replies: messages.filter((message) => message.tool_calls?.length),
        results: messages.filter(({ role }) => role === 'tool').map(({ content }) => content),
        made: new Map(),
      },
    ]),
  );
  // A worker that is short of processor time misses heartbeats, and Temporal then repeats a request or a call.
  // So the model goes by what it is sent, and the tools by the request ID, as a real model and service would.
  const model = await modelFrom((request) => {
    const conversation = conversations.get(/\[(airline-[\d-]+)\]/.exec(request.text)[1]);
    const round = toolMessages(request).length;
    const last = conversation.results[round - 1] ?? '';
    if (!request.text.includes(last) || !callsArePaired(request)) throw new Error('the last result is missing');
    const reply = conversation.replies[round];
    const toolCalls = reply?.tool_calls.map(({ id, function: { name, arguments: args } }) => ({ id, name, args }));
    return reply ? { text: reply.content ?? '', toolCalls } : 'Goodbye.';
  });
  const tools = readJson('airline-trajectories', 'tools.json').map(({ name, description, parameters, write }) => {
    const run = (args, { taskId, requestId }) => {
      const { made, results } = conversations.get(taskId);
      return results[made.set(requestId, [name, args]).size - 1];
    };
    return tool(name, run, { description, input: parameters, effect: write ? 'write' : 'read' });
  });

  const agent = { name: 'airline', model: model.config, tools, limits: { maxReactSteps: 30 } };
  const results = await withAgents([agent], ({ ynuo }) =>
    mapFewAtOnce(conversations, async ([id, { goal }]) =>
      (await ynuo.start({ agent: 'airline', id, goal, mode: 'react' })).result(),
    ),
  );
  expect(results.map(({ output, reason }) => reason ?? output)).toEqual(Array(140).fill('Goodbye.'));
  for (const { made, replies } of conversations.values()) {
    const recorded = replies.flatMap(({ tool_calls: calls }) => calls.map(({ function: each }) => each));
    expect([...made.values()]).toEqual(recorded.map(({ name, arguments: args }) => [name, JSON.parse(args)]));
  }
});
