// biome-ignore-all lint/suspicious/noTemplateCurlyInString: the planner's code has template strings
import { expect, test } from 'vitest';
import { z } from 'zod';
import { writeAnswer } from '../../../src/agent/answer/write-answer.js';
import { formatStep } from '../../../src/agent/planning/code/format-step.js';
import { planTask } from '../../../src/agent/planning/plan-task.js';
import { examples } from '../../../src/agent/planning/planner-prompt.js';
import { revisePlan } from '../../../src/agent/planning/revise-plan.js';
import { resolveReferences } from '../../../src/platform/expressions/resolve.js';
import { describeResultShapes, rememberShape } from '../../../src/runtime/prompts/result-shapes.js';
import { TaskContext } from '../../../src/runtime/task-context.js';
import { background, goals, progress, setUp, tool } from '../support.js';

const input = { position: 'plan', background, mayAsk: true };
const code = (...lines) => ({ code: lines, answer: '' });
const plan = async (reply, setting) => planTask((await setUp([reply], setting)).task, input);
const nothing = { steps: new Map(), inputs: {}, task: {} };
const text = z.string();

test.each(examples)('the example "$request" passes the checks', async ({ reply }) => {
  const tools = [
    tool('track', { number: z.number() }),
    tool('mail', { to: text, text }, { effect: 'write' }),
    tool('suppliers', { part: text }),
    tool('quote', { supplier: text }),
    tool('purchase', { supplier: text, count: z.number() }, { effect: 'write' }),
  ];
  const { task, requests } = await setUp([reply], { agent: { tools } });
  expect((await planTask(task, input)).plan.steps).toHaveLength(reply.code.filter((line) => /\(\{/.test(line)).length);
  expect(requests[0].text).toContain(JSON.stringify(reply));
  expect(requests[0].body.response_format.json_schema).toMatchObject({ name: 'plan', strict: true });
});

test.each([
  code('const o = await find_order({ id: 7 });'),
  code('```js', 'let o = find_order(7) // the order', '```'),
  code('# the order', '1. o = tools.find_order(id=7)'),
  { code: 'o = find_order({\n"id": 7\n})', answer: 'I found it.' },
  'Here is the plan:\n```javascript\no = find_order({id: 7})\n```\nThat is all.',
  'Here is the plan:\no = find_order({id: 7})\nThat is all.',
])('what a weak model writes is read without a repair (%#)', async (reply) => {
  expect((await plan(reply)).plan.steps).toEqual([{ id: 'o', goal: 'goal', tool: 'find_order', args: { id: 7 } }]);
});

test('reads run at once, and nothing passes a write', async () => {
  const { steps } = (
    await plan(
      code(
        'a = find_order(1)',
        'b = find_order(2)',
        "m = send_mail(a.email, 'x')",
        "n = send_mail('b', 'y')",
        'c = find_order(1)',
      ),
    )
  ).plan;
  expect(steps.map(({ requires }) => requires)).toEqual([undefined, undefined, ['b'], ['m'], ['n']]);
});

test('a counted loop becomes a chain, and the words for the user need no further call', async () => {
  const planned = await plan(
    code('let id = 1', 'for (let i = 0; i < 12; i++) id = find_order({id}).total', 'return `It is ${id}.`'),
  );
  expect(planned).toMatchObject({ needsAnswer: false, plan: { output: 'It is {{steps.find_order_12.total}}.' } });
  expect(planned.plan.steps[11].args).toEqual({ id: '{{js: steps.find_order_11.total}}' });
});

test('an early return guards the lines after it, and the answer too', async () => {
  const planned = await plan(
    code('o = find_order(7)', "if (o.total < 5) return 'Too small.'", "send_mail(o.email, 'x')", "return 'Sent.'"),
  );
  expect(planned.plan.steps[1].when).toBe('{{js: !(steps.o.total < 5)}}');
  const answerFor = (total) =>
    resolveReferences(planned.plan.output, { ...nothing, steps: new Map([['o', { total }]]) });
  expect([answerFor(4), answerFor(5)]).toEqual(['Too small.', 'Sent.']);
});

test('an answer that was worded ahead is not sent once a call had to be repaired', async () => {
  const { task } = await setUp(['It went to another address.']);
  const step = { id: 'm', tool: 'send_mail', args: {} };
  const done = progress([[step, 'completed', null]], {
    output: 'Sent to Ana.',
    background: { ...background, brief: {} },
  });
  expect(await writeAnswer(task, done)).toEqual({ inline: 'Sent to Ana.' });
  const repaired = { ...done, deviations: [{ stepId: 'm', cause: 'No such address', impact: '', fix: '' }] };
  expect(await writeAnswer(task, repaired)).toEqual({ inline: 'It went to another address.' });
});

test('braces in a string stay text, and a field named like a secret stays a reference', async () => {
  const words = 'Hi {{steps.o.email}} {{item}} {inputs.x} {{expr: 1}} {{';
  const { steps } = (
    await plan(
      code(
        'token = search_orders(`q`)',
        `send_mail({to: token.password, text: '${words}'})`,
        'send_mail({to: `?token=${token.a1}`, text: ""})',
      ),
    )
  ).plan;
  expect(resolveReferences(steps[1].args.text, nothing)).toBe(words);
  expect([steps[1].args.to, steps[2].args.to]).toEqual([
    '{{js: steps.token.password}}',
    '?token={{js: steps.token.a1}}',
  ]);
});

test('all faults go back at once', async () => {
  const faulty = code(
    'a = find_order({id: 12345678901234567890})',
    'b = find_ordr({id: 1})',
    'c = find_order({id: 1}) then',
    'd = find_order({id: 2})',
    'send_mail({to: [d].map(x => x).find(x => x.total > 1).email, text: d.emial})',
    'e = find_order({id: d.total ** 2})',
    "p = $think('Pick', {rows: [{id: 'number'}]})",
    'find_order({id: p.rows.find(r => r.di == 1).id})',
  );
  const { task, requests } = await setUp([faulty, code('find_order(1)')]);
  await planTask(task, input);
  const repair = requests[1].body.messages.at(-1).content;
  for (const fault of ['Put them in quotes', '"find_order"?', 'not JavaScript', '"email"?', 'no "**"', '"di" of r'])
    expect(repair).toContain(fault);
});

test('code that would grow without bound is refused', async () => {
  const { task } = await setUp(() =>
    code('a = [1]', 'for (let i = 0; i < 99; i++) a = [a, a, find_order(i)]', "send_mail('a', `${a}`)"),
  );
  await expect(planTask(task, input)).rejects.toThrow('too involved');
});

test('an unusable plan never leaves a loop with a write tool', async () => {
  const reads = await planTask((await setUp(() => code('find_ordr(1)'))).task, input);
  expect(reads.plan.steps[0].tools).toEqual(['find_order', 'search_orders']);
  expect(reads.brief.constraints.join()).toContain('it was not made');
  const { task } = await setUp(() => code('send_mail({to: 1})'));
  await expect(planTask(task, input)).rejects.toMatchObject({
    code: 'invalid_plan',
    message: expect.stringContaining('send_mail'),
  });
});

test.each([
  [code("$ask('Which order?')"), { kind: 'question', question: 'Which order?' }],
  [code("return $do('Look into it')"), { origin: 'mode', brief: { mode: 'react' } }],
  [code('o = find_order(7)', 'return $more()'), { partial: true, needsAnswer: true }],
  [
    code("$goal('A')", 'find_order(1)', "$goal('B')", 'find_order(2)', '$verify()'),
    { brief: { goals: ['A', 'B'], observed: true }, plan: { steps: [{ goal: 'goal' }, { goal: 'goal_2' }] } },
  ],
])('the code decides how the task goes on (%#)', async (reply, expected) => {
  expect(await plan(reply)).toMatchObject(expected);
});

test('steps are shown in a form that compiles to the same steps', async () => {
  const first = await plan(
    code(
      "found = search_orders({query: 'it\\'s'}, {onError: 'continue', acceptance: {notEmpty: true}})",
      'all = found.rows.filter(r => r.a == 1 || !r.b).map(r => find_order({id: r.id}))',
      "pick = $think(`Pick from ${all}`, {to: 'string'})",
      "if (pick.to != 'x') m = send_mail({to: pick.to, text: `a\\n${all[0].total}`})",
    ),
  );
  expect((await plan(code(...first.plan.steps.map((step) => formatStep(step))))).plan.steps).toEqual(first.plan.steps);
});

test('a revision sees results in full, uses them by name, and may simply answer', async () => {
  const long = { total: 1, email: `${'word '.repeat(1_200)}end`, rows: Array.from({ length: 99 }, (_, n) => ({ n })) };
  const rows = [[{ id: 'o', goal: 'g', tool: 'find_order', args: { id: 7 } }, 'completed', long]];
  const { task, requests } = await setUp([
    code("send_mail(o.email, 'x')", 'o = find_order(7)'),
    { code: [], answer: 'It is 1.' },
  ]);
  const next = progress(rows, { cause: 'continue', reason: 'Go on' });
  expect((await revisePlan(task, next)).plan.steps).toMatchObject([
    { args: { to: '{{js: steps.o.email}}' } },
    { id: 'o_2' },
  ]);
  expect(requests[0].text).toContain(`o = find_order({id: 7})\n// o: ${JSON.stringify(long)}`);
  expect(await revisePlan(task, { ...next, position: 'q' })).toEqual({
    plan: { version: 1, goals, steps: [], output: 'It is 1.' },
    needsAnswer: false,
  });
});

test('the shapes of earlier results hold no data, and reach no other principal or context', async () => {
  const { task } = await setUp([], { record: { principal: { id: 'ana' } } });
  const output = {
    owner: 'Ana',
    cards: { card_4711: { balance: 5 } },
    seen: { 'ana@example.test': true },
    rows: [{ n: 1 }],
  };
  const tool = task.agent.tools.get('search_orders');
  rememberShape(task, tool, output);
  const later = (id, context = {}) =>
    new TaskContext(task.runtime, { ...task.record, principal: id && { id }, context }, task.agent);
  expect(describeResultShapes(later('ana'))).toContain(
    'search_orders: {owner: string, cards: Record<string, {balance: number}>, seen: Record<string, boolean>, rows: Array<{n: number}>}',
  );
  for (const other of [later('cy'), later(undefined, { shop: 'north' })]) rememberShape(other, tool, { owner: 'Cy' });
  expect(describeResultShapes(later(undefined, { shop: 'north' }))).toContain('search_orders: {owner: string}');
  for (const other of [later('bo'), later('ana', { shop: 'south' }), later(undefined, { shop: 'south' }), later()])
    expect(describeResultShapes(other)).toBeUndefined();
});
