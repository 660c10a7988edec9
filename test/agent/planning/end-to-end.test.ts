// biome-ignore-all lint/suspicious/noTemplateCurlyInString: the planner's code has template strings
import { createServer } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { defineTool } from 'ynuo';
import { z } from 'zod';
import { eventsOf, eventually, modelByRole, runTask } from '../../support/harness.js';
import { listenOnLoopback } from '../../support/loopback.js';

const code = (...lines) => ({ code: lines, answer: '' });

function shop(delay = 0) {
  const calls = [];
  const orders = {
    1: { id: 1, status: 'open', next: 2 },
    2: { id: 2, status: 'paid', next: 3 },
    3: { id: 3, status: 'open', next: 1 },
  };
  const tool = (name, effect, run) =>
    defineTool({
      name,
      description: name,
      effect,
      check: (result) => result !== undefined,
      input: z.object({ id: z.number() }),
      run: async ({ id }) => {
        calls.push(`${name} ${id}`);
        await sleep(delay);
        return run(id);
      },
    });
  const tools = [
    tool('user', 'read', () => ({ orders: [1, 2, 3] })),
    tool('order', 'read', (id) => ({ ...orders[id] })),
    tool('cancel', 'write', (id) => Object.assign(orders[id], { status: 'cancelled' })),
  ];
  return { calls, tools };
}

/** A model that streams each reply's lines, and stops at a function until that holds. */
async function haltingModel(...replies) {
  const server = createServer(async (_, response) => {
    response.writeHead(200, { 'content-type': 'text/event-stream' });
    const send = (content, more = {}) =>
      response.write(`data: ${JSON.stringify({ choices: [{ index: 0, delta: { content }, ...more }] })}\n\n`);
    send('{"code":[');
    for (const [at, part] of replies.shift().entries()) {
      if (typeof part === 'function') await eventually(part);
      else send(`${at ? ',' : ''}${JSON.stringify(part)}`);
    }
    send('],"answer":""}', { finish_reason: 'stop' });
    response.end('data: [DONE]\n\n');
  });
  const { origin } = await listenOnLoopback(server);
  return { name: 'halting', baseURL: `${origin}/v1` };
}

test('a question that needs no tool takes one call, and its answer is streamed', async () => {
  const answer = `"144" {{steps.a}} 😀\n${'and so on '.repeat(30)}end`;
  const model = await modelByRole({ plan: [{ code: [], answer }] });
  const pieces = [];
  const onAnswerText = (piece) => pieces.push(piece);
  const { result } = await runTask(
    { model: model.config, tools: shop().tools },
    { goal: '12 × 12?' },
    { onAnswerText },
  );
  expect(result).toMatchObject({ status: 'done', output: answer, usage: { modelCalls: 1 } });
  expect(pieces.map(({ text }) => text).join('')).toBe(answer);
  expect(pieces.length).toBeGreaterThan(1);
});

test('a loop reads each item, and writes only where its own result says so', async () => {
  const { calls, tools } = shop();
  const lines = code(
    'const done = []',
    'for (const id of user({id: 9}).orders) {',
    '  const o = order({id})',
    "  if (o.status !== 'open') continue",
    '  done.push(cancel({id: o.id}).id)',
    '}',
    "return $think(`Report [${done.join(' ')}]`)",
  );
  const model = await modelByRole({ plan: [lines], text: ['Done.'] });
  const { result } = await runTask({ model: model.config, tools }, { goal: 'Cancel my open orders' });
  expect(result).toMatchObject({ status: 'done', output: 'Done.' });
  expect(calls.filter((call) => call.startsWith('cancel')).sort()).toEqual(['cancel 1', 'cancel 3']);
  expect(model.asked.text[0].text).toContain('1 3');
});

test("a caller's plan filters, and goes on with a model's typed value", async () => {
  const { calls, tools } = shop();
  const output = { type: 'object', properties: { id: { type: 'number' } }, required: ['id'] };
  const steps = [
    { id: 'all', tool: 'order', forEach: [1, 2, 3], args: { id: '{{item}}' } },
    { id: 'pick', instruction: "Pick one of {{expr: steps.all.filter(o => o.status == 'open')}}", tools: [], output },
    { id: 'drop', tool: 'cancel', when: '{{steps.pick.id}} > 1 and {{steps.all}}', args: { id: '{{steps.pick.id}}' } },
  ];
  const model = await modelByRole({ answer: [{ id: 'three' }, { id: 3 }] });
  const { result } = await runTask({ model: model.config, tools }, { plan: { steps } });
  expect([result.reason, calls.at(-1)]).toEqual([undefined, 'cancel 3']);
  expect(model.asked.answer[0].text).not.toContain('paid');
});

test('a chain of reads runs while the plan is being written, once each, and a write waits for its end', async () => {
  const { calls, tools } = shop(200);
  let early: string[];
  const halt = () => {
    early = [...calls];
    return calls.length >= 2;
  };
  const model = await haltingModel([
    'a = order({id: 1})',
    'b = order({id: a.next})',
    'cancel({id: 2})',
    'c = order({id: 2})',
    halt,
    'return `${b.status}, ${c.status}`',
  ]);
  const { result, task } = await runTask({ model, tools }, { goal: 'Cancel the next order' });
  expect(early).toEqual(['order 1', 'order 2']);
  expect([result.output, calls]).toEqual(['paid, cancelled', ['order 1', 'order 2', 'cancel 2', 'order 2']]);
  const outcomes = (await eventsOf(task)).filter(({ type }) => type === 'tool_result').map(({ data }) => data.outcome);
  expect(outcomes).toEqual(['ok', 'ok', 'ok', 'ok']);
});

test('early reads that never wait leave the event loop free between them', async () => {
  const freeBefore = [];
  let free = true;
  const order = defineTool({
    name: 'order',
    description: 'order',
    effect: 'read',
    input: z.object({ id: z.number() }),
    run: ({ id }) => {
      freeBefore.push(free);
      free = false;
      setImmediate(() => (free = true));
      return { next: id + 1 };
    },
  });
  const model = await haltingModel([
    'a = order({id: 1})',
    'b = order({id: a.next})',
    'c = order({id: b.next})',
    () => freeBefore.length === 3,
    'return `Next is ${c.next}.`',
  ]);
  const { result } = await runTask({ model, tools: [order] }, { goal: 'Find the next order' });
  expect([result.output, freeBefore]).toEqual(['Next is 4.', [true, true, true]]);
});

test('a read of a refused plan does not stand in for one that the repair puts after a write', async () => {
  const { calls, tools } = shop();
  const model = await haltingModel(
    ['o = order({id: 1})', () => calls.length === 1, 'cancle({id: 1})'],
    ['cancel({id: 1})', 'o = order({id: 1})', 'return `It is ${o.status}.`'],
  );
  const { result } = await runTask({ model, tools }, { goal: 'Cancel order 1' });
  expect([result.output, calls]).toEqual(['It is cancelled.', ['order 1', 'cancel 1', 'order 1']]);
});

test('a plan goes on from the results that it asked to see, with no failure and no further call', async () => {
  const { calls, tools } = shop();
  const first = code('all = user({id: 9}).orders.map(id => order({id}))', 'return $more()');
  const model = await modelByRole({
    plan: [first, code('c = cancel({id: all[2].id})', 'return `Order ${c.id} is ${c.status}.`')],
  });
  const pieces = [];
  const onAnswerText = ({ text }) => pieces.push(text);
  const { result } = await runTask({ model: model.config, tools }, { goal: 'Cancel my last order' }, { onAnswerText });
  expect(result).toMatchObject({ status: 'done', output: 'Order 3 is cancelled.', usage: { modelCalls: 2 } });
  expect([pieces, calls.length]).toEqual([[result.output], 5]);
  expect(model.asked.plan[1].text).toContain('{"id":2,"status":"paid","next":3}');
});
