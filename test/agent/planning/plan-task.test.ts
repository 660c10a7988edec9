import { expect, test } from 'vitest';
import { z } from 'zod';
import { writeAnswer } from '../../../src/agent/answer/write-answer.js';
import { planTask } from '../../../src/agent/planning/plan-task.js';
import { planForMode } from '../../../src/core/plans/plan.js';
import { defineAgent } from '../../../src/define/agents/define-agent.js';
import { countTokens } from '../../../src/platform/model/tokens.js';
import { background, goals, progress, setUp, tooLong } from '../support.js';

const input = { position: 'plan', background, mayAsk: true };
const code = (...lines) => ({ code: lines, answer: '' });
const sound = code('order = find_order({id: 7})');
const unsound = code('order = find_ordr({id: 7})');
const team = [
  defineAgent({ name: 'writer', description: 'Writes reports.', input: z.object({ tone: z.string().optional() }) }),
];

test('a reply with a list of steps goes back, to be written as code', async () => {
  const { task, requests } = await setUp([{ goals, steps: [{ id: 'order', tool: 'find_order' }] }, sound]);
  expect((await planTask(task, input)).plan.steps).toHaveLength(1);
  expect(requests[1].text).toContain('lines of JavaScript');
});

test('five tool steps reach their answer in two model calls, whatever the plan says in words', async () => {
  const options = (id) => `{acceptance: 'The order is found', assumes: 'It is paid'}) // order ${id}`;
  const lines = [1, 2, 3, 4, 5].map((id) => `s${id} = find_order({id: ${id}}, ${options(id)}`);
  const { task, requests, decisions } = await setUp([code(...lines), 'All five are paid.']);
  const { plan, needsAnswer } = await planTask(task, input);
  expect(plan.steps[0]).toEqual({
    id: 's1',
    goal: 'goal',
    tool: 'find_order',
    args: { id: 1 },
    produces: 'The order is found',
  });
  const done = progress(plan.steps.map((step, index) => [step, 'completed', { total: 100 + index }]));
  expect(await writeAnswer(task, { ...done, needsAnswer })).toEqual({ inline: 'All five are paid.' });
  expect(requests).toHaveLength(2);
  expect(requests[1].text).toMatch(/100[\s\S]*104/);
  expect((await decisions())[0]).toMatchObject({
    role: 'planner',
    action: 'plan',
    confidence: 0.5,
    reason: expect.stringContaining('known ahead'),
  });
});

test('checks in words stay only where they are worth a model call', async () => {
  const { task } = await setUp([
    code(
      "order = find_order({id: 7}, {assumes: 'It is not refunded yet'})",
      "draft = $think('Draft a mail on ' + order, 'string', {acceptance: 'It is polite'})",
      "title = $think('写标题', 'string', {acceptance: '不为空'})",
      "send_mail({to: 'ana', text: draft})",
      "$think('Tell the user', 'string', {acceptance: 'It is clear'})",
    ),
  ]);
  const { plan, needsAnswer } = await planTask(task, input);
  expect(plan.steps.map((step) => step.acceptance)).toEqual([
    undefined,
    'It is polite',
    { notEmpty: true },
    undefined,
    undefined,
  ]);
  expect(plan.steps[0].assumes).toBe('It is not refunded yet');
  expect(needsAnswer).toBe(false);
});

test.each([
  ['direct', code("$think('Say it')")],
  ['react', code("$do('Look into it')")],
  ['plan', sound],
])('the code decides on the mode %s', async (mode, reply) => {
  const { task } = await setUp([reply]);
  const planned = await planTask(task, input);
  expect(planned.brief).toMatchObject({ mode, named: false, reason: expect.stringMatching(/\w/) });
  expect(planned).toMatchObject(mode === 'plan' ? { origin: 'model' } : { origin: 'mode', plan: planForMode(mode) });
});

test('a named team mode is binding, and the planner is told of the members', async () => {
  const { task, requests } = await setUp([sound, code("report = $agent('writer', 'Write it up')")], {
    agent: { team },
    record: { mode: 'team' },
  });
  const { plan, brief } = await planTask(task, input);
  expect(plan.steps).toEqual([{ id: 'report', goal: 'goal', agent: 'writer', instruction: 'Write it up' }]);
  expect(brief).toMatchObject({ mode: 'team', named: true });
  expect(requests[0].text).toMatch(/Writes reports.*tone.*self/s);
});

test.each([
  [{ output: z.string() }, {}, {}, true],
  [{}, {}, code('find_order(7)', '$verify()'), true],
  [{ observer: false }, {}, code('find_order(7)', '$verify()'), false],
  [{}, { path: 'order/' }, code('find_order(7)', '$verify()'), false],
  [{}, {}, {}, false],
])('a result is observed only where a program reads a root task (%#)', async (agent, record, reply, observed) => {
  const { task } = await setUp([{ ...sound, ...reply }], { agent, record });
  expect((await planTask(task, input)).brief.observed).toBe(observed);
});

test('missing information becomes a question, or an error where nobody can be asked', async () => {
  const { task } = await setUp(() => code("$ask('哪个订单？')"), { record: { goal: '给订单退款' } });
  expect(await planTask(task, input)).toEqual({ kind: 'question', question: '哪个订单？' });
  await expect(planTask(task, { ...input, mayAsk: false })).rejects.toMatchObject({
    code: 'needs_input',
    message: expect.stringContaining('哪个订单？'),
  });
});

test.each([[['which order']], [['a', 'b', 'c']]])('no question comes twice, or after three (%#)', async (asked) => {
  const { task } = await setUp([code("$ask('Which order?')"), sound]);
  const answers = asked.map((question) => ({ question, answer: 7 }));
  expect(await planTask(task, { ...input, background: { ...background, answers } })).toMatchObject({ kind: 'planned' });
});

test('mistakes go back twice, and then the plan is refused', async () => {
  const { task, requests } = await setUp(() => unsound, { record: { mode: 'plan' } });
  await expect(planTask(task, input)).rejects.toMatchObject({ code: 'invalid_plan' });
  expect(requests).toHaveLength(3);
  expect(requests[1].text).toContain('Did you mean "find_order"?');
});

test('a small job whose plan stays unusable falls back to react, unless the mode was named', async () => {
  const script = () => unsound;
  const { brief } = await planTask((await setUp(script)).task, input);
  expect(brief).toMatchObject({ mode: 'react', reason: expect.stringContaining('unusable') });
  const named = await setUp(script, { record: { mode: 'plan' } });
  await expect(planTask(named.task, input)).rejects.toMatchObject({ code: 'invalid_plan' });
});

test('a repair names the mistakes of every step, each on a line of its own', async () => {
  const lines = Array.from(
    { length: 8 },
    (_, at) => `${'long_name_'.repeat(5)}${at} = ${'unheard_of_'.repeat(5)}${at}({})`,
  );
  const { task, requests } = await setUp([code(...lines), sound]);
  await planTask(task, input);
  expect(requests[1].text.match(/^- Step .* uses the unknown tool/gm)).toHaveLength(8);
});

test('the prompt fits a small window, shrinks on request, and holds neither context nor principal', async () => {
  const record = {
    goal: '比较这些产品的价格',
    inputs: { pages: Array.from({ length: 5_000 }, (_, index) => `https://example.test/${index}`) },
    context: { tenant: 'tenant-4711' },
    principal: { id: 'user-0815' },
  };
  const { task, requests } = await setUp([tooLong, sound], { record });
  await planTask(task, input);
  const [first, second] = requests.map(({ text }) => countTokens(text));
  expect(first).toBeLessThanOrEqual(8_192 * 0.65);
  expect(second).toBeLessThan(first);
  expect(requests[1].text).toMatch(/Chinese.*find_order.*example\.test\/0.*比较这些产品的价格/s);
  expect(requests[0].text).not.toMatch(/tenant-4711|user-0815/);
});

test('no plan is made for a part of a request', async () => {
  const { task, requests } = await setUp([sound], { config: { window: 8_000 } });
  task.record.goal = 'Pay them all. '.repeat(4_000);
  await expect(planTask(task, input)).rejects.toMatchObject({
    code: 'context_too_long',
    message: expect.stringContaining('Shorten'),
  });
  expect(requests).toEqual([]);
});
