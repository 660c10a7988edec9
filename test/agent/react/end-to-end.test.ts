import { expect, test } from 'vitest';
import { ToolError } from 'ynuo';
import { z } from 'zod';
import { read, runTask } from './run-task.js';
import { call, callsArePaired, tokensSent, tool, toolMessages } from './support.js';

/** A write that keeps a list of its calls. */
function recording(name, more = {}) {
  const calls = [];
  const run = (args, { requestId }) => `${name} ${calls.push({ args, requestId })} done`;
  return { calls, tool: tool(name, run, { effect: 'write', ...more }) };
}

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

test('a trip that is booked, cancelled and booked again is booked twice, where its tool is repeatable', async () => {
  const [book, cancel] = [recording('book'), recording('cancel')];
  const script = [...['book', 'cancel', 'book'].map((name) => call(name, { trip: 'Oslo' })), 'Booked.'];
  const { result } = await runTask(script, { tools: [{ ...book.tool, repeatable: true }, cancel.tool] });
  expect(result.status).toBe('done');
  expect(new Set(book.calls.map(({ requestId }) => requestId)).size).toBe(2);
});

test('a Chinese goal is the user message, and long Chinese results fit the window', async () => {
  const goal = '查一下三号仓库的库存，并告诉我总数。';
  const tools = [tool('查库存', ({ 仓库 }) => `${仓库}号仓库共有七箱。`.repeat(3_000))];
  const script = ({ toolNames }, n) => (n === 0 ? call(toolNames[0], { 仓库: '三' }) : '三号仓库共有七箱。');
  const { result, requests } = await runTask(script, { goal, tools, window: 8_000 });
  expect(result.output).toBe('三号仓库共有七箱。');
  expect(requests[0].body.messages[1]).toEqual({
    role: 'user',
    content: expect.stringMatching(`^${goal}\n\nIt is now`),
  });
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
