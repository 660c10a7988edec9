// biome-ignore-all lint/suspicious/noTemplateCurlyInString: the planner's code has template strings
import { describe, expect, test } from 'vitest';
import { ToolError } from 'ynuo';
import { compareProgram, verdictOf } from '../../../bench/programs/compare.mjs';
import { modelByRole, nextWait, runTask, startTask } from '../../support/harness.js';
import { spy, writeSpy } from '../../support/tools.js';

const rows = [
  { id: 'a', owner: 'ana', total: 60, price: 90 },
  { id: 'b', owner: 'bo', total: 60, price: 20 },
  { id: 'c', owner: 'ana', total: 60, price: 50 },
];

async function shop(plans, { pay: payOptions, ...replies } = {}) {
  let balance = 100;
  const pay = writeSpy('pay', {
    run({ amount = 0 }) {
      balance -= amount;
      return { left: balance };
    },
    ...payOptions,
  });
  const model = await modelByRole({ plan: plans.map((code) => ({ code: [code].flat() })), text: 'Done.', ...replies });
  const tools = [
    pay,
    spy('orders', { run: () => ({ rows, none: [], gone: null }) }),
    spy('get_balance', { run: () => ({ amount: balance }) }),
  ];
  return { agent: { tools, model: model.config }, model, paid: () => pay.calls.map(({ args }) => args) };
}

describe('a plan makes the writes that its code would', () => {
  test.each([
    [
      'a balance is read anew in each round',
      'for (const o of r.rows) { b = get_balance(); if (b.amount >= o.total) pay({id: o.id, amount: o.total}) }',
      [{ id: 'a', amount: 60 }],
    ],
    [
      'a round sees what the one before has pushed',
      'seen = []; for (const o of r.rows) { if (seen.includes(o.owner)) continue; seen.push(o.owner); pay({to: o.owner}) }',
      [{ to: 'ana' }, { to: 'bo' }],
    ],
    [
      'a sort stands as a statement',
      'r.rows.sort((a, b) => a.price - b.price); pay({id: r.rows[0].id})',
      [{ id: 'b' }],
    ],
    [
      'a line of a text starts with a bracket',
      'pay({text: `Hi\n[Track it](x)\n(soon)`})',
      [{ text: 'Hi\n[Track it](x)\n(soon)' }],
    ],
    ['undefined leaves a field out', 'pay({id: 1, phone: r.gone || undefined, fax: r.gone})', [{ id: 1, fax: null }]],
    [
      'numerals and times are ordered by value',
      "pay({a: '100.00' <= '25.00', b: '2031-01-10T09:30:00-05:00' < '2031-01-10T12:00:00Z', c: '1.0' === '1'})",
      [{ a: false, b: false, c: false }],
    ],
    ['an empty list is true', 'if (r.none) pay({id: 1})', [{ id: 1 }]],
    [
      'sums are decimal',
      'pay({a: 0.1 + 0.2, b: r.rows.reduce((s, o) => s + o.price * 0.07, 0), c: (r.rows[1].price / 3 * 1.19).toFixed(2), d: 1 / 3})',
      [{ a: 0.3, b: 11.2, c: '7.93', d: 0.333333333333333 }],
    ],
    [
      'loops nest, and end early',
      "for (const o of r.rows) { for (const p of r.rows) { if (p.price > o.price) break; pay({id: o.id + p.id}) } if (o.id === 'b') return 'Enough.' } pay({id: 'z'})",
      ['aa', 'ab', 'ac'].map((id) => ({ id })),
    ],
  ])('%s', async (_, code, writes) => {
    const { agent, paid } = await shop([['r = orders()', code]]);
    const { result } = await runTask(agent, { goal: 'Go' });
    expect([result.reason, paid()]).toEqual([undefined, writes]);
  });

  test.each([
    ['a line that throws, though its value is never used', 'x = r.gone.id; pay({id: 1})', 'is null'],
    ['a division by zero', 'pay({amount: 5 / r.none.length})', 'by zero'],
    ['a figure with too many digits', 'pay({amount: 9007199254740992 + r.rows.length})', 'cannot hold'],
    ['a missing field in a text', 'pay({text: `Dear ${r.name}`})', 'has no "name"'],
    [
      'a value that grows with the square of its rows',
      'all = Array.from({length: 5000}, (_, id) => ({id})); pay({all: all.map(row => ({id: row.id, among: all}))})',
      'far more than',
    ],
  ])('no write follows %s', async (_, code, cause) => {
    const { agent, paid } = await shop([['r = orders()', code], "$giveUp('No.')"]);
    const { result } = await runTask(agent, { goal: 'Go' });
    expect([result.status, paid()]).toEqual(['failed', []]);
    expect(result.reason.message).toContain(cause);
  });

  test('a change through one of two names is refused before anything runs', async () => {
    const { agent, paid, model } = await shop([
      ['r = orders(); all = r.rows', 'all.reverse()', 'pay({id: r.rows[0].id})'],
      'pay({id: 1})',
    ]);
    await runTask(agent, { goal: 'Go' });
    expect(model.asked.plan[1].text).toContain('also reached through "r"');
    expect(paid()).toEqual([{ id: 1 }]);
  });

  test('400 generated programs agree with Node, or are refused', async () => {
    const verdicts = [];
    for (let at = 0; at < 400; at += 1) verdicts.push([`quick:${at}`, (await compareProgram(`quick:${at}`)).verdict]);
    expect(verdicts.filter(([, verdict]) => verdict === 'differs')).toEqual([]);
    expect(verdicts.filter(([, verdict]) => verdict === 'agrees').length).toBeGreaterThan(240);
  });

  test('the comparison notices a write too many, too few, or out of order', () => {
    const node = { writes: [1, 2] };
    const plans = [
      { writes: [1, 2, 3] },
      { writes: [1] },
      { writes: [1], error: 'No.' },
      { writes: [2, 1] },
      { writes: [1, 2] },
    ];
    expect(plans.map((ynuo) => verdictOf(node, ynuo))).toEqual(['differs', 'differs', 'differs', 'differs', 'agrees']);
  });
});

describe('the planner', () => {
  test('is shown the time and what it has worked out, in a request that starts as the one before did', async () => {
    const first = [
      'r = orders()',
      'owners = new Set(r.rows.map(o => o.owner))',
      'total = r.rows[0].total * 1.1',
      'both = [1, 2].map(n => get_balance({n}))',
      'return $more()',
    ];
    const { agent, paid, model } = await shop([
      first,
      'pay({amount: total, count: owners.size, last: both[1].amount})',
    ]);
    await runTask(agent, { goal: 'Book a table for tomorrow' });
    expect(paid()).toEqual([{ amount: 66, count: 2, last: 100 }]);
    const [before, after] = model.asked.plan.map(({ text }) => text);
    expect(before).toMatch(
      new RegExp(`It is now ${new Date().getUTCFullYear()}-\\d\\d-\\d\\dT\\d\\d:\\d\\dZ \\(\\w+day\\)`),
    );
    expect(after).toMatch(/\/\/ both: \[\{"amount":100\},\{"amount":100\}\].*\/\/ total: 66/s);
    expect(after.startsWith(before.slice(0, before.indexOf('Your job')))).toBe(true);
  });

  test('goes on with the last value of each variable', async () => {
    const first = [
      'a = orders(); a = a.rows.filter(o => o.owner === "bo"); t = 1',
      'b = get_balance(); pay({amount: 30}); b = get_balance()',
    ];
    const { agent, paid } = await shop([
      [...first, 'return $more()'],
      ['t++; orders()', 'return $more()'],
      'pay({ids: a.map(o => o.id), left: b.amount, t})',
    ]);
    await runTask(agent, { goal: 'Go' });
    expect(paid().at(-1)).toEqual({ ids: ['b'], left: 70, t: 2 });
  });

  test("can't use a counter after its loop, and giving up at once is no success", async () => {
    const { agent, paid, model } = await shop([
      ['for (i = 0; i < 2; i++) pay({i})', 'pay({i})'],
      "$giveUp('It is closed.')",
    ]);
    const { result } = await runTask(agent, { goal: 'Go' });
    expect(model.asked.plan[1].text).toContain('Count in another variable');
    expect([paid(), result.output, result.goals[0].met]).toEqual([[], 'It is closed.', false]);
  });

  test('gives a reason for a write, which the approver sees', async () => {
    const { agent } = await shop(["pay({amount: 5}, {reason: 'The lamp was broken'})"], { pay: { approval: true } });
    const wait = await nextWait((await startTask(agent, { goal: 'Go' })).task);
    expect(wait).toMatchObject({
      reason: 'The lamp was broken',
      message: expect.stringContaining('The lamp was broken'),
    });
  });

  test('learns how far a loop had come when one of its calls failed, and a repair sees the request', async () => {
    const run = ({ id }) => (id === 'b' ? Promise.reject(new ToolError('It is frozen.', { retryable: false })) : {});
    const loop = ['r = orders(); spent = 0', 'for (const o of r.rows) { spent += o.total; pay({id: o.id, spent}) }'];
    const { agent, paid, model } = await shop([loop, "pay({id: 'c', spent: 120})"], {
      pay: { run },
      reflection: { action: 'replan' },
    });
    const { result } = await runTask({ ...agent, instructions: 'Be kind.' }, { goal: 'Pay all three' });
    expect([result.status, paid().map(({ id }) => id)]).toEqual(['done', ['a', 'b', 'c']]);
    expect(model.asked.plan[1].text).toMatch(/has done its first 1 items.*\{"spent":60\}.*for \(const/s);
    expect(model.asked.reflection[0].text).toMatch(/"ask".*Be kind\..*Pay all three/s);
  });

  test("can't hold a worker with a pattern", async () => {
    const shape = "{type: 'object', properties: {name: {type: 'string', pattern: '^([A-Za-z]+ ?)+$'}}}";
    const answer = { name: 'Maximiliane Wolfeschlegelsteinhausenbergerdorff Senior.' };
    const { agent } = await shop([[`who = $think('Name her', ${shape})`, 'pay({to: who.name})'], "$giveUp('No.')"], {
      answer,
      reflection: { action: 'give_up' },
    });
    const { result } = await runTask(agent, { goal: 'Go' });
    expect(result).toMatchObject({ status: 'failed', effects: [] });
  });
});

test.each([
  [
    'adds to the list that it iterates',
    'xs = list_orders({}).rows; for (const [n, x] of xs.entries()) if (n < 9) xs.push(x); note({xs})',
    'refused',
  ],
  [
    'empties a list by its length',
    'xs = [1]; for (const x of list_orders({}).rows) xs.length = 0; note({})',
    'refused',
  ],
  [
    'goes through a Set that the rounds hand on',
    'seen = new Set(); for (const x of list_orders({}).rows) { for (const id of seen) pay({id, amount: 1}); seen = new Set([x.id]) }',
    'agrees',
  ],
])('a loop that %s means what it says, or is refused', async (_, code, verdict) => {
  const { node, ...outcome } = await compareProgram('q5:376', code);
  expect([outcome.verdict, node?.writes.length !== 0]).toEqual([verdict, true]);
});
