import { expect, test } from 'vitest';
import { z } from 'zod';
import { writeAnswer } from '../../../src/agent/answer/write-answer.js';
import { planTask } from '../../../src/agent/planning/plan-task.js';
import { planForMode } from '../../../src/core/mode-plan.js';
import { defineAgent } from '../../../src/define/agents/define-agent.js';
import { countTokens } from '../../../src/platform/model/tokens.js';
import { background, goals, progress, setUp, tooLong, tool } from '../support.js';
import { complexExample, simpleExample } from './first-release-replies.js';

const input = { position: 'plan', background, mayAsk: true };
const find = { id: 'order', goal: 'g', tool: 'find_order', args: { id: 7 } };
const sound = { goals, steps: [find] };
const unsound = { goals, steps: [{ ...find, tool: 'find_ordr' }] };
const team = [
  defineAgent({ name: 'writer', description: 'Writes reports.', input: z.object({ tone: z.string().optional() }) }),
];

test.each([
  [simpleExample, 3],
  [complexExample, 8],
])('a reply in the form of the first release is still a plan (%#)', async ({ reply }, length) => {
  const text = z.string();
  const tools = [
    tool('find_order', { number: z.number() }),
    tool('track', { code: text }),
    tool('mail', { to: text, text }),
    tool('suppliers', { part: text }),
    tool('quote', { supplier: text }),
    tool('rating', { supplier: text }),
    tool('stock', { part: text }),
    tool('purchase', { supplier: text, count: z.number() }),
    tool('tabulate', { rows: z.array(z.unknown()) }),
  ];
  const { task, requests } = await setUp([reply], { agent: { tools } });
  const { plan, origin } = await planTask(task, input);
  expect([origin, plan.steps.length]).toEqual(['model', length]);
  expect(requests[0].body.response_format.json_schema).toMatchObject({ name: 'plan', strict: true });
});

test('five tool steps reach their answer in two model calls, whatever the plan says in words', async () => {
  const steps = [1, 2, 3, 4, 5].map((id) => ({
    ...find,
    id: `s${id}`,
    args: { id },
    acceptance: 'The order is found',
    assumes: ['It is paid', `{{steps.s${id}.total}} > 0`],
  }));
  const { task, requests, decisions } = await setUp([{ goals, steps, stepCount: 5 }, 'All five are paid.']);
  const { plan, needsAnswer } = await planTask(task, input);
  expect(plan.steps[0]).toEqual({
    ...find,
    id: 's1',
    args: { id: 1 },
    produces: 'The order is found',
    assumes: ['{{steps.s1.total}} > 0'],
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

test('a reference without "steps." and a bare rule are mended without a second call', async () => {
  const again = { ...find, id: 'again', args: { id: '{{order.total}}' }, acceptance: 'notEmpty' };
  const { task, requests } = await setUp([{ goals, steps: [find, again], output: '{{again}}', failureCostly: true }]);
  const { plan } = await planTask(task, input);
  expect(plan.steps[1]).toMatchObject({ args: { id: '{{steps.order.total}}' }, acceptance: { notEmpty: true } });
  expect([plan.output, requests.length]).toEqual(['{{steps.again}}', 1]);
});

test('a step named "task" leaves the reference to the start time alone', async () => {
  const say = { id: 'say', goal: 'g', instruction: 'Date {{steps.task}} with {{task.startedAt}}' };
  const { task } = await setUp([{ goals, steps: [{ ...find, id: 'task' }, say], failureCostly: true }]);
  expect((await planTask(task, input)).plan.steps[1].instruction).toBe(say.instruction);
});

test('checks in words stay only where they are worth a model call', async () => {
  const steps = [
    { ...find, assumes: 'It is not refunded yet' },
    { id: 'draft', goal: 'g', instruction: 'Draft a mail on {{steps.order}}', acceptance: 'It is polite' },
    { id: 'title', goal: 'g', instruction: '写标题', acceptance: '不为空' },
    { id: 'mail', goal: 'g', tool: 'send_mail', args: { to: 'ana', text: '{{steps.draft}}' } },
    { id: 'tell', goal: 'g', instruction: 'Tell the user', acceptance: 'It is clear' },
  ];
  const { task } = await setUp([{ goals, steps }]);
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
  ['a whole object', '{{steps.order}}', true],
  ['a field', '{{steps.order.email}}', false],
  ['several results', '{"a":"{{steps.order.email}}"}', true],
])('%s marked as the answer is written up only where it cannot be finished text', async (_, output, expected) => {
  const { task } = await setUp([{ ...sound, output, outputIsAnswer: true }]);
  expect((await planTask(task, input)).needsAnswer).toBe(expected);
});

test("a weak model's bare references and step names are read without a repair", async () => {
  const step = { id: 'order', goal: 'g', use: 'find_order', forEach: '[1, 2]', input: '{"id": {{item}}}', options: '' };
  const { task } = await setUp([{ goals, steps: [step], output: 'order' }]);
  expect((await planTask(task, input)).plan).toMatchObject({
    steps: [{ tool: 'find_order', forEach: [1, 2], args: { id: '{{item}}' } }],
    output: '{{steps.order}}',
  });
});

test.each([
  ['direct', { stepCount: 1, needsTools: false }],
  ['react', { stepCount: 2 }],
  ['react', { ...sound, stepCount: 5, stepsKnown: false }],
  ['plan', { ...sound, stepCount: 5, stepsKnown: false, failureCostly: true }],
  ['plan', { ...sound, stepCount: 9, stepsKnown: false }],
  ['plan', { ...sound, stepCount: 0, stepsKnown: false }],
  ['plan', { ...sound, spansDomains: true }],
])('the rule picks %s for these answers (%#)', async (mode, reply) => {
  const { task } = await setUp([reply]);
  const planned = await planTask(task, input);
  expect(planned.brief).toMatchObject({ mode, named: false, reason: expect.stringMatching(/\w/) });
  expect(planned).toMatchObject(mode === 'plan' ? { origin: 'model' } : { origin: 'mode', plan: planForMode(mode) });
});

test('a named team mode is binding, and the planner is told of the members', async () => {
  const order = { id: 'report', goal: 'g', use: 'writer', input: 'Write it up' };
  const { task, requests } = await setUp([sound, { goals, steps: [order] }], {
    agent: { team },
    record: { mode: 'team' },
  });
  const { plan, brief } = await planTask(task, input);
  expect(plan.steps).toEqual([{ id: 'report', goal: 'g', agent: 'writer', instruction: 'Write it up' }]);
  expect(brief).toMatchObject({ mode: 'team', named: true });
  expect(requests[0].text).toMatch(/Writes reports.*tone.*self/s);
});

test.each([
  [{ output: z.string() }, {}, {}, true],
  [{}, {}, { forProgram: true }, true],
  [{ observer: false }, {}, { forProgram: true }, false],
  [{}, { path: 'order/' }, { forProgram: true }, false],
  [{}, {}, {}, false],
])('a result is observed only where a program reads a root task (%#)', async (agent, record, reply, observed) => {
  const { task } = await setUp([{ ...sound, ...reply }], { agent, record });
  expect((await planTask(task, input)).brief.observed).toBe(observed);
});

test('missing information becomes a question, or an error where nobody can be asked', async () => {
  const { task } = await setUp(() => ({ question: '哪个订单？' }), { record: { goal: '给订单退款' } });
  expect(await planTask(task, input)).toEqual({ kind: 'question', question: '哪个订单？' });
  await expect(planTask(task, { ...input, mayAsk: false })).rejects.toMatchObject({
    code: 'needs_input',
    message: expect.stringContaining('哪个订单？'),
  });
});

test.each([[['which order']], [['a', 'b', 'c']]])('no question comes twice, or after three (%#)', async (asked) => {
  const { task } = await setUp([{ question: 'Which order?' }, sound]);
  const answers = asked.map((question) => ({ question, answer: 7 }));
  expect(await planTask(task, { ...input, background: { ...background, answers } })).toMatchObject({ kind: 'planned' });
});

test('mistakes go back twice, and then the plan is refused', async () => {
  const { task, requests } = await setUp(() => unsound);
  await expect(planTask(task, input)).rejects.toMatchObject({ code: 'invalid_plan' });
  expect(requests).toHaveLength(3);
  expect(requests[1].text).toContain('Did you mean "find_order"?');
});

test('a small job whose plan stays unusable falls back to react, unless the mode was named', async () => {
  const script = () => ({ ...unsound, stepCount: 3 });
  const { brief } = await planTask((await setUp(script)).task, input);
  expect(brief).toMatchObject({ mode: 'react', reason: expect.stringContaining('unusable') });
  const named = await setUp(script, { record: { mode: 'plan' } });
  await expect(planTask(named.task, input)).rejects.toMatchObject({ code: 'invalid_plan' });
});

test('a small job whose failure is costly does not fall back to react', async () => {
  const { task } = await setUp(() => ({ ...unsound, stepCount: 3, failureCostly: true }));
  await expect(planTask(task, input)).rejects.toMatchObject({ code: 'invalid_plan' });
});

test('a repair names the mistakes of every step, each on a line of its own', async () => {
  const steps = Array.from({ length: 8 }, (_, index) => {
    return { ...find, id: `${'long-name-'.repeat(6)}${index}`, tool: `${'unheard_of_'.repeat(5)}${index}` };
  });
  const { task, requests } = await setUp([{ goals, steps }, sound]);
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
