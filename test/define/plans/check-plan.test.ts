import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { checkPlan } from '../../../src/define/plans/check-plan.js';
import { contextOf, problemsOf, shop, tool } from './support.js';

const echo = (id, args = {}, rest = {}) => ({ id, tool: 'echo', args, ...rest });
const mail = (args) => ({ id: 'mail', tool: 'send_email', args });
const find = { id: 'find', tool: 'find_orders' };
const saying = (...parts) => parts.map((part) => expect.stringContaining(part));

test('all problems come at once, by step', async () => {
  const steps = [
    { id: 'notify', tool: 'send_mail' },
    echo('b', { x: '{{steps.notfy}}' }, { onErorr: 'continue' }),
    mail({ to: 'ann@example.com' }),
  ];
  expect((await checkPlan({ steps }, contextOf(shop))).problems).toEqual([
    { stepId: 'notify', message: 'Step "notify" uses the unknown tool "send_mail". Did you mean "send_email"?' },
    { stepId: 'b', message: 'Step "b" has the unknown key "onErorr". Did you mean "onError"?' },
    { stepId: 'b', message: 'Step "b" refers to the unknown step "notfy". Did you mean "notify"?' },
    { stepId: 'mail', message: 'Step "mail" has wrong arguments for "send_email": body: is required.' },
  ]);
});

test.each([
  [null, 'must be an object'],
  [{ steps: [] }, 'has no steps'],
  [{ version: 2, steps: [find] }, 'the only version'],
  [{ steps: [find], output: '{{steps.found}}' }, 'output refers to the unknown step "found"'],
  [{ steps: [find], inputs: { a: {} } }, 'only a template may'],
  [['find'], 'Step 1 must be an object'],
  [[{ tool: 'echo' }], 'Step 1 lacks "id"'],
  [[echo('x/y')], 'letters, digits'],
  [[echo('x'.repeat(65))], 'up to 64'],
  [[find, find], 'duplicate ID'],
  [[{ id: 'a' }], 'nothing to do'],
  [[{ id: 'a', tool: 'echo', wait: '1s' }], 'both "tool" and "wait"'],
  [[{ id: 'a', tool: 'constructor' }], 'unknown tool'],
  [[{ id: 'a', instruction: 'Go', tools: 'ehco' }], 'Did you mean "echo"?'],
  [[{ id: 'a', agent: 'writer', instruction: 'Go' }], 'not in the team'],
  [[{ id: 'a', agent: 'self', instruction: 'Go' }], 'subAgents'],
  [[find, echo('a', {}, { dependsOn: ['find'] })], 'Did you mean "requires"?'],
  [[echo('a', {}, { requires: 'b' })], 'requires the unknown step "b"'],
  [[echo('a', { x: '{{steps.a}}' })], 'a → a'],
  [
    [echo('a', {}, { requires: ['b'] }), echo('b', { x: '{{steps.c}}' }), echo('c', {}, { when: '{{steps.a}}' })],
    'a → b → c → a',
  ],
  [[echo('a', { x: '{{item}}' })], '"forEach"'],
  [[echo('a', {}, { forEach: '{{item}}' })], '"forEach"'],
  [[echo('a', {}, { forEach: 'urls' })], 'one reference to a list'],
  [[echo('a', {}, { when: 'if it rains' })], 'must be a condition'],
  [[echo('a', {}, { acceptance: { minLenght: 1 } })], 'Did you mean "minLength"?'],
  [[echo('a', {}, { acceptance: { contains: '{{steps.gone}}' } })], 'unknown step "gone"'],
  [[echo('a', {}, { goal: 'g' })], 'not in the plan\'s "goals"'],
  [[{ id: 'a', wait: '30' }], 'a duration such as'],
  [[{ id: 'a', wait: { until: 'tomorrow' } }], 'ISO 8601'],
  [[{ id: 'a', wait: { duration: '1s', question: 'Go?' } }], 'exactly one of'],
  [[find, echo('a', { x: '{{step.find.next}}' })], 'Did you mean {{steps.find.next}}?'],
  [[find, echo('a', { x: '{{find.next}}' })], 'Did you mean {{steps.find.next}}?'],
  [[find, echo('a', { x: 'See {steps.find}' })], 'Did you mean {{steps.find}}?'],
  [[find, echo('a', { x: 'See {{steps.find} now' })], 'Did you mean {{steps.find}}?'],
  [[find, echo('a', { x: 'See {{steps.find.}}' })], 'malformed reference {{steps.find.}}'],
  [[find, echo('a', { x: '{{steps.find.orders[*].id}}' })], 'malformed reference'],
  [[echo('a', { x: '{{task.started_at}}' })], 'Did you mean {{task.startedAt}}?'],
  [[find, echo('a', { x: '{{steps.find.order}}' })], 'Did you mean "orders"?'],
  [[find, echo('a', { x: '{{steps.find.orders.id}}' })], 'It is a list'],
  [[find, echo('a', { x: '{{item.totl}}' }, { forEach: '{{steps.find.orders}}' })], 'Did you mean "total"?'],
  [[find, echo('a', {}, { forEach: '{{steps.find}}' })], 'not a list'],
  [[{ ...find, forEach: [1] }, echo('a', { x: '{{steps.find.orders}}' })], 'It is a list'],
  [[find, mail({ to: '{{steps.find.next}}', body: 5 })], 'body: expected string'],
  [[find, mail({ to: '{{steps.find.next}}' })], 'body: is required'],
  [[mail({ to: 'ann@example.com', body: '', copeis: 2 })], 'unknown argument "copeis". Did you mean "copies"?'],
])('%j is refused for %s', async (plan, cause) => {
  expect(await problemsOf(plan)).toEqual(saying(cause));
});

test.each([
  [[echo('später', { x: '{{ steps.第一.y }}' }), echo('第一')]],
  [[echo('constructor'), echo('__proto__', { x: '{{steps.constructor}}' })]],
  [[echo('name', { text: 'Hi {{name}}, {{#if x}} {{task.title}} {{step.title}} {item} {"steps": 1}' })]],
  [[{ ...find, assumes: ['{{steps.find.orders.length}} > 0', 'The shop is open'] }]],
  [
    [
      { ...find, forEach: [1] },
      echo('a', { x: '{{item.orders[0].id}}' }, { forEach: '{{steps.find}}', when: '{{item.next}}' }),
    ],
  ],
  [[find, mail({ to: '{{steps.find.next}}', body: 'Hi', copies: null })]],
  [[find, mail('{{steps.find}}')]],
  [
    [
      { id: 'a', wait: 0 },
      { id: 'b', wait: '{{steps.a}}' },
      { id: 'c', wait: { question: 'Go?', timeout: '1 day' } },
    ],
  ],
])('%j passes', async (steps) => {
  expect(await problemsOf(steps)).toEqual([]);
});

test('the plan comes back in its normal form, and the given one is untouched', async () => {
  const plan = {
    goals: null,
    steps: [{ id: 1, tool: 'echo', args: null }, echo(2, { x: null }, { requires: 1, when: null })],
  };
  const before = structuredClone(plan);
  expect((await checkPlan(plan, contextOf(shop))).plan).toStrictEqual({
    steps: [{ id: '1', tool: 'echo' }, echo('2', { x: null }, { requires: ['1'] })],
  });
  expect(plan).toEqual(before);
});

describe('the context', () => {
  test("a model's steps must each serve a goal", async () => {
    const plan = { goals: [{ id: 'g', text: 'Go' }], steps: [echo('a', {}, { goal: 'g' }), echo('b')] };
    expect(await problemsOf(plan)).toEqual([]);
    expect(await problemsOf(plan, { author: 'model' })).toEqual(saying('"b" is tied to no goal'));
  });

  test('inputs must be there, unless a condition tests for them', async () => {
    const inputs = { city: 'Oslo', user: { name: 'Ann' } };
    const steps = [
      echo('a', { x: '{{inputs.citty}}', y: '{{inputs.user.age}}' }),
      echo('b', { x: '{{inputs.coupon}}' }, { when: '{{inputs.coupon}}' }),
      echo('c', {}, { forEach: '{{inputs.city}}' }),
    ];
    expect(await problemsOf(steps, { inputs })).toEqual(
      saying('Did you mean "city"?', 'fields are: name', 'not a list'),
    );
    expect(await problemsOf(steps)).toEqual([]);
  });

  test('one reference for all the arguments must be able to yield an object', async () => {
    const inputs = { addresses: ['ann@example.com'], letter: { to: 'ann@example.com', body: '' } };
    const send = (args, rest) => problemsOf([find, { id: 'send', tool: 'send_email', args, ...rest }], { inputs });
    for (const args of ['{{inputs.addresses}}', '{{steps.find.orders}}', '{{steps.find.next}}']) {
      expect(await send(args)).toEqual(saying('not an object. Name each argument: "to", "body", "copies".'));
    }
    expect(await send('{{item.id}}', { forEach: '{{steps.find.orders}}' })).toEqual(saying('not an object'));
    expect(await send('{{item}}', { forEach: '{{steps.find.orders}}' })).toEqual([]);
    expect(await send('{{inputs.letter}}')).toEqual([]);
  });

  test('a revision may refer to kept steps, or be empty, but not take their IDs', async () => {
    const kept = [find];
    expect(await problemsOf([], { kept })).toEqual([]);
    expect(await problemsOf([echo('a', { x: '{{steps.find.next}}' })], { kept })).toEqual([]);
    expect(await problemsOf([echo('find')], { kept })).toEqual(saying('already run'));
  });

  test('without a model, steps that need one are refused with how to set one', async () => {
    const steps = [{ id: 'a', instruction: 'Go' }, echo('b', {}, { acceptance: 'Polite' }), echo('c')];
    expect(await problemsOf(steps, { hasModel: false })).toEqual(saying('OPENAI_API_KEY', 'YNUO_MODEL'));
  });
});

describe('arguments beside references', () => {
  const check = (input, args) => problemsOf([{ id: 'a', tool: 't', args }], {}, [tool('t', { input })]);
  const variant = (kind, field) => z.strictObject({ kind: z.literal(kind), [field]: z.number() });
  const union = z.object({ shape: z.union([variant('circle', 'radius'), variant('square', 'side')]), n: z.number() });

  test.each([
    ['zod', union],
    ['JSON Schema', z.toJSONSchema(union)],
  ])('a union that a reference may yet satisfy is left open in %s', async (_kind, input) => {
    const shape = { kind: 'square', side: '{{inputs.side}}' };
    expect(await check(input, { shape, n: 1 })).toEqual([]);
    expect(await check(input, { shape, n: 'one' })).toEqual(saying('n: '));
  });

  test("a tool's own refinements never see a reference", async () => {
    const url = z.string().transform((text) => new URL(text));
    const input = z.object({ url, n: z.coerce.number(), flag: z.boolean() });
    expect(await check(input, { url: '{{inputs.url}}', n: '5', flag: 1 })).toEqual(saying('flag: '));
  });

  test('a schema that allows further names, or lists none, takes any', async () => {
    for (const input of [z.looseObject({ a: z.string() }), z.record(z.string(), z.string()), { type: 'object' }]) {
      expect(await check(input, { a: 'x', b: 'y' })).toEqual([]);
    }
  });
});

describe('sizes', () => {
  const chain = (length) =>
    Array.from({ length }, (_, n) => echo(`s${n}`, n + 1 < length ? { x: `{{steps.s${n + 1}}}` } : {}));

  test('a chain of 10,000 steps passes, and closed to a ring it is one problem', async () => {
    const steps = chain(10_000);
    expect(await problemsOf(steps)).toEqual([]);
    steps[9999].requires = ['s0'];
    expect(await problemsOf(steps)).toEqual(saying('s11 → 9988 more → s0'));
  });

  test('a plan past a ceiling is refused', async () => {
    const circular = {};
    circular.self = circular;
    const deep = JSON.parse(`${'{"a":'.repeat(50_000)}1${'}'.repeat(50_000)}`);
    expect(await problemsOf(chain(10_001))).toEqual(saying('the limit is 10000'));
    expect(await problemsOf([echo('a', deep)])).toEqual(saying('64 levels'));
    expect(await problemsOf([echo('a', circular)])).toEqual(saying('64 levels'));
    expect(await problemsOf([echo('a', { x: 'é'.repeat(800_000) })])).toEqual(saying('1500000 bytes'));
    expect(await problemsOf([echo('a', {}, { forEach: Array(10_001).fill(0) })])).toEqual(saying('10000 items'));
  });

  test('a plan that is wrong throughout gets a bounded answer', async () => {
    const problems = await problemsOf(chain(10_000).map((step) => ({ ...step, id: `x${step.id}` })));
    expect(problems).toHaveLength(201);
  });
});

describe('properties', () => {
  const seeded = { seed: 11, numRuns: 300 };

  test('a graph is refused exactly when it has a cycle', async () => {
    const graphs = fc.array(fc.array(fc.nat(), { maxLength: 2 }), { minLength: 1, maxLength: 7 });
    await fc.assert(
      fc.asyncProperty(graphs, async (graph) => {
        const edges = graph.map((needs) => needs.map((n) => n % graph.length));
        const done = new Set();
        for (const _round of edges) {
          for (const [n, needs] of edges.entries()) if (needs.every((need) => done.has(need))) done.add(n);
        }
        const steps = edges.map(([first, ...rest], n) =>
          echo(
            `s${n}`,
            { x: rest.map((need) => `{{steps.s${need}}}`) },
            first === undefined ? {} : { requires: [`s${first}`] },
          ),
        );
        expect((await problemsOf(steps)).length === 0).toBe(done.size === edges.length);
      }),
      seeded,
    );
  });

  test('no input makes the checker throw, and what it accepts it accepts again unchanged', async () => {
    const keys = 'id tool args instruction agent wait requires when forEach acceptance assumes tools goal __proto__';
    const value = fc.oneof(
      fc.jsonValue({ maxDepth: 2 }),
      fc.constantFrom('a', 'echo', '1s', '{{steps.find}}', '{{item}}'),
    );
    const base = fc.constantFrom(echo('a'), mail({}), { id: 'w', wait: '1s' }, { id: 'i', instruction: 'Go' });
    const changes = fc.dictionary(fc.constantFrom(...keys.split(' ')), value, { maxKeys: 3 });
    const plans = fc.tuple(base, changes).map(([step, change]) => ({ steps: [find, { ...step, ...change }] }));
    await fc.assert(
      fc.asyncProperty(
        fc.oneof({ arbitrary: plans, weight: 9 }, { arbitrary: fc.anything(), weight: 1 }),
        async (plan) => {
          const checked = await checkPlan(plan, contextOf(shop, { inputs: {}, hasModel: false }));
          if (checked.ok) expect(await checkPlan(checked.plan, contextOf(shop))).toEqual(checked);
          else expect(checked.problems).not.toEqual([]);
        },
      ),
      { ...seeded, numRuns: 2000 },
    );
  });
});
