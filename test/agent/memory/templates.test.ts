import { describe, expect, test } from 'vitest';
import { matchGoal } from '../../../src/agent/memory/goal-pattern.js';
import { wordsOf } from '../../../src/agent/memory/goal-words.js';
import { matchTemplate } from '../../../src/agent/memory/match-template.js';
import { LearnedTemplates } from '../../../src/platform/store/memory/learned-templates.js';
import { Notes } from '../../../src/platform/store/memory/notes.js';
import { end, modelThat, planOf, tasksOf, tools } from './support.js';

const order = (orderId, rest = {}) => ({ tool: 'get_order', args: { orderId, ...rest } });
const weather = (city, rest = {}) => ({ tool: 'get_weather', args: { city, ...rest } });
const fetched = (url) => ({ tool: 'fetch_page', args: { url } });

async function taught(goal, plan, { record = {}, ended = {}, agent = {}, fits = true } = {}) {
  const model = await modelThat(() => ({ json: { fits } }));
  const open = await tasksOf({ name: 'shop', tools, memory: true, model: model.config, ...agent });
  const first = await open({ goal, ...record });
  await end(first, { plan, origin: 'model', ...ended });
  const templates = new LearnedTemplates(first.store);
  const match = async (next, rest = {}, changes = {}) =>
    matchTemplate(await open({ goal: next, ...rest }, changes), 'p');
  return { model, open, templates, match, store: first.store };
}

describe('a like goal gets the plan with its own values', () => {
  test.each([
    [
      'Look up order 1042',
      [order('1042', { format: 'full' })],
      'Please look up the order 7.',
      [order('7', { format: 'full' })],
    ],
    ['Show order #W2378156', [order('#W2378156')], 'show order #W99', [order('#W99')]],
    ['查询订单1042的状态', [order('1042')], '请帮我查询一下订单77的状态。', [order('77')]],
    ['What is the weather in Paris?', [weather('Paris')], 'What is the weather in New York?', [weather('New York')]],
    [
      'Compare https://a.example/x and https://b.example/y.',
      [fetched('https://a.example/x'), fetched('https://b.example/y')],
      'Compare https://c.example and https://d.example/z?q=1',
      [fetched('https://c.example'), fetched('https://d.example/z?q=1')],
    ],
    [
      'Find 50 hits for "red shoes"',
      [{ tool: 'search', args: { query: 'red shoes', limit: 50, page: 1 } }],
      'Find 80 hits for "hats and $& caps"',
      [{ tool: 'search', args: { query: 'hats and $& caps', limit: 80, page: 1 } }],
    ],
    [
      'Summarise order 7',
      [order('7'), { instruction: 'Sum up order 7 from {{steps.s0}} in 3 lines.', tools: [] }],
      'Summarise order 8',
      [order('8'), { instruction: 'Sum up order 8 from {{steps.s0}} in 3 lines.', tools: [] }],
    ],
  ])('%s', async (goal, steps, next, expected) => {
    const { match, model } = await taught(goal, planOf(...steps), { ended: { needsAnswer: true } });
    expect(await match(next)).toMatchObject({ origin: 'learned', needsAnswer: true, plan: planOf(...expected) });
    expect(model.requests).toEqual([]);
  });

  test.each([true, false])('free words need one small call, which says %s', async (fits) => {
    const { match, model } = await taught('查询北京的天气', planOf(weather('北京')), { fits });
    expect((await match('查询乌鲁木齐的天气'))?.plan.steps[0].args).toEqual(fits ? { city: '乌鲁木齐' } : undefined);
    expect(model.requests.map(({ schemaName }) => schemaName)).toEqual(['template_match']);
  });

  test("values copied from the task's inputs become references, which the next task resolves", async () => {
    const urls = ['https://a.example', 'https://b.example'];
    const { match } = await taught('Compare the pages', planOf(...urls.map(fetched)), { record: { inputs: { urls } } });
    const planned = await match('Compare the pages', { inputs: { urls: ['{{steps.s0}}', 'https://d.example'] } });
    expect(planned.plan.steps.map(({ args }) => args.url)).toEqual(['{{inputs.urls[0]}}', '{{inputs.urls[1]}}']);
    expect(await match('Compare the pages', { inputs: { urls: [...urls, 'https://c.example'] } })).toBeUndefined();
    expect(await match('Compare the pages', { inputs: { urls, rush: true } })).toBeUndefined();
  });

  test('a masked value is passed on as its placeholder', async () => {
    const plan = planOf({ tool: 'search', args: { query: '[EMAIL_1]' } });
    const { match, templates } = await taught('Find ann@example.com', plan, { agent: { redact: { personal: true } } });
    expect(JSON.stringify(await templates.list())).not.toMatch(/ann@|EMAIL/);
    expect((await match('Find bob@example.com')).plan).toMatchObject(plan);
  });
});

test.each([
  [
    'Check the refund of order 1042',
    [order('1042', { action: 'refund' })],
    [
      'Check the cancellation of order 1042',
      "Don't check the refund of order 1042",
      'Check the refund of orders 1042 and 1043',
      'Check the refund of order 1042, 1043',
      'Check the refund of order 1042-1050',
      'Check the refund of order 1042 and mail me',
      'Check the refund of order {{inputs.secret}}',
      'Check the refund of every order',
    ],
  ],
  [
    '查询订单1042的退款',
    [order('1042')],
    ['取消订单1042的退款', '不要查询订单1042的退款', '查询订单1042和1043的退款', '查询订单1042的退款并通知我'],
  ],
  ['查询北京的天气', [weather('北京')], ['查询北京和上海的天气', '查询北京、上海的天气', '查询北京明天的天气']],
  [
    'Weather in Paris',
    [weather('Paris')],
    ['Weather in Paris and Rome', 'Weather in Paris, Rome', 'Weather in Paris tomorrow', 'Weather in March'],
  ],
  [
    'List 3 hits for "hats"',
    [{ tool: 'search', args: { query: 'hats', limit: 3 } }],
    ['List 5 hits for "hats"', 'List 3 hits for "{{item}}"'],
  ],
])('near misses of %j go to the planner, with no call', async (goal, steps, misses) => {
  const { match, model } = await taught(goal, planOf(...steps));
  for (const miss of misses) expect(await match(miss), miss).toBeUndefined();
  expect(model.requests).toEqual([]);
  expect(await match(goal)).toBeDefined();
});

describe("a template keeps no one's data", () => {
  test('in its names, goals and instructions either', async () => {
    const plan = {
      goals: [{ id: 'help_alice', text: 'Help Ms Smith with order 1042' }],
      steps: [
        { id: 'get_1042', goal: 'help_alice', name: 'Ask about Alice', ...order('1042') },
        { id: 'tell_alice', goal: 'help_alice', instruction: 'Tell Alice Smith of {{steps.get_1042}}.', tools: [] },
      ],
    };
    const { templates, match } = await taught('Explain order 1042 to Alice Smith', plan);
    expect(JSON.stringify((await templates.list()).map(({ pattern, plan }) => [pattern, plan]))).not.toMatch(
      /1042|alice|smith/i,
    );
    expect((await match('Explain order 77 to Bob')).plan.steps[1].instruction).toBe('Tell Bob of {{steps.step1}}.');
  });

  test.each([
    ['a value from nowhere', 'Look up my last order', [order('1042')]],
    ['a value that the plan does not use', 'Look up order 1042 for Alice', [order('1042')]],
    ['a person who opens the goal', 'Alice wants order 1042', [order('1042')]],
    ['a value worked out from another', 'Weather in Paris', [weather('Paris', { country: 'france' })]],
    ['a changed spelling', 'Weather in paris', [weather('Paris')]],
    ['a date worked out from today', 'Search for today', [{ tool: 'search', args: { query: '2026-03-01' } }]],
    ['a number with two meanings', 'Search with limit 1', [{ tool: 'search', args: { limit: 1, page: 1 } }]],
    ['a name in an instruction', 'Look up order 1042', [order('1042'), { instruction: 'Write to Alice.', tools: [] }]],
    [
      'a value in a condition',
      'Look up order 1042',
      [order('1042'), { ...order('{{steps.s0.id}}'), when: '{{steps.s0.id}} != 1042' }],
    ],
  ])('so a plan with %s is not learned', async (_, goal, steps) => {
    expect(await (await taught(goal, planOf(...steps))).templates.list()).toEqual([]);
  });
});

describe('a template', () => {
  const [goal, next, plan] = ['Look up order 1042', 'Look up order 77', planOf(order('1042'))];

  test.each([
    { status: 'failed' },
    { revisions: 1 },
    { origin: 'caller' },
    { deviations: [{ cause: 'c', impact: 'i', fix: 'f' }] },
    { answers: [{ question: 'Which?', answer: 'That' }] },
    { ending: { status: 'done', verification: { status: 'unverified', findings: [] } } },
  ])('is not learned from a task with %j', async (ended) => {
    expect(await (await taught(goal, plan, { ended })).templates.list()).toEqual([]);
  });

  test('serves one agent and principal, within the permissions of the day', async () => {
    const ann = { id: 'ann', permissions: ['ledger'] };
    const { match } = await taught(goal, planOf({ tool: 'read_ledger', args: { orderId: '1042' } }), {
      record: { principal: ann },
    });
    expect(await match(next, { principal: ann })).toBeDefined();
    expect(await match(next, { principal: { ...ann, id: 'bob' } })).toBeUndefined();
    expect(await match(next, { principal: ann }, { name: 'other' })).toBeUndefined();
    expect(await match(next, { principal: { id: 'ann' } })).toBeUndefined();
  });

  test.each([{ tool: 'refund_order', args: { orderId: '1042' } }, { instruction: 'Settle order 1042.' }])(
    'that could write by %j waits for a person',
    async (step) => {
      const { match, templates } = await taught(goal, planOf(step));
      expect(await match(next)).toBeUndefined();
      await templates.setStatus((await templates.list())[0].id, 'accepted');
      expect(await match(next)).toBeDefined();
    },
  );

  test("lapses when a tool's schema changes", async () => {
    const { match, templates } = await taught(goal, plan);
    expect(await match(next, {}, { tools: [{ ...tools[0], input: { type: 'object' } }] })).toBeUndefined();
    expect(await templates.list()).toMatchObject([{ status: 'lapsed' }]);
  });

  test.each([{ status: 'failed' }, { revisions: 1 }])(
    'is demoted for good after %j, though a retry keeps its path',
    async (ended) => {
      const { match, open } = await taught(goal, plan);
      const task = await open({ goal: next });
      const planned = await matchTemplate(task, 'p');
      await end(task, { plan: planned.plan, origin: 'learned', template: planned.template, ...ended });
      await end(await open({ goal }), { plan, origin: 'model' });
      expect(await match(next)).toBeUndefined();
      expect(await matchTemplate(task, 'p')).toEqual(planned);
    },
  );

  test('gives way to the planner when a new preference bears on the goal', async () => {
    const { match, store } = await taught(goal, plan);
    await new Notes(store).put({ agent: 'shop' }, 1, [
      { kind: 'preference', subject: 'language', text: 'Use French', standing: true },
    ]);
    expect(await match(next)).toBeUndefined();
  });
});

test('a template is not used under instructions that another context gives', async () => {
  const agent = { instructions: ({ shop }) => `You work for ${shop}.` };
  const record = { context: { shop: 'Acme' } };
  const { match } = await taught('Look up order 1042', planOf(order('1042')), { agent, record });
  expect(await match('Look up order 7', record)).toMatchObject({ origin: 'learned' });
  expect(await match('Look up order 7', { context: { shop: 'Bolt' } })).toBeUndefined();
});

test.each([
  ['state = paid', 'state != paid'],
  ['state is paid', 'state is !paid'],
  ['rate is 5', 'rate is .5'],
])('a pattern from "%s" does not fit "%s"', (learned, other) => {
  const pattern = wordsOf(learned).map(({ text }) => text);
  expect([matchGoal(pattern, `${learned}!`), matchGoal(pattern, other)]).toEqual([new Map(), undefined]);
});
