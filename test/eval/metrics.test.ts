import { describe, expect, test } from 'vitest';
import { compare } from '../../src/eval/baseline.js';
import { callsIn } from '../../src/eval/calls.js';
import { contributingCalls, driftOf, unmetExpectations } from '../../src/eval/expectations.js';
import { allPass, metricsOf, wilson } from '../../src/eval/report.js';

test.each([
  [81, 263, 0.2553, 0.3662],
  [15, 148, 0.0624, 0.1605],
  [0, 20, 0, 0.1611],
  [1, 29, 0.0061, 0.1718],
])('the Wilson interval of %i in %i is the known one', (successes, total, low, high) => {
  expect(wilson(successes, total)).toEqual([expect.closeTo(low, 4), expect.closeTo(high, 4)]);
});

test('pass^k is the share of the sets of k runs in which all passed', () => {
  expect([1, 2, 3, 4].map((k) => allPass(3, 4, k))).toEqual([0.75, 0.5, 0.25, 0]);
});

test('efficiency comes from the runs that passed, and the rest from all', () => {
  const run = (passed, contributions, more = {}) => ({
    passed,
    status: 'done',
    drift: [],
    ms: 100,
    usage: { inputTokens: 10, outputTokens: 2 },
    calls: contributions.map((contributed) => ({ contributed })),
    ...more,
  });
  const cases = [
    [run(true, [true]), run(true, [true, false, true], { drift: ['x'] })],
    [run(false, [false], { ms: 500 }), run(true, [false], { status: 'failed' })],
  ];
  expect(metricsOf(cases)).toMatchObject({ completion: 0.75, passK: [0.75, 0.5], efficiency: 0.75, drift: 0.25 });
  expect(metricsOf(cases)).toMatchObject({ inputTokens: 10, outputTokens: 2, ms: 200 });
  expect(metricsOf([cases[1]]).efficiency).toBeNull();
  expect(metricsOf([[run(true, [])]]).efficiency).toBe(1);
});

test('the log gives one action for a call with its retries, one for each wasted move, and none for an undo', async () => {
  const log = [
    ['tool_call', { requestId: 'a', tool: 'pay', effect: 'write', inputRef: 'large' }],
    ['tool_result', { requestId: 'a', outcome: 'error', error: '503' }],
    ['tool_call', { requestId: 'a', tool: 'pay', effect: 'write' }],
    ['tool_result', { requestId: 'a', outcome: 'ok', output: 'paid' }],
    ['tool_refused', { tool: 'read' }],
    ['decision', { action: 'unusable_reply' }],
    ['decision', { action: 'answer' }],
    ['tool_call', { requestId: 'b', tool: 'read', effect: 'read' }],
    ['tool_result', { requestId: 'b', outcome: 'refused', output: '', error: 'empty' }],
    ['tool_call', { requestId: 'c', tool: 'pay', effect: 'undo' }],
  ].map(([type, data], position) => ({ type, data, position }));
  const waits = ['a', 'd'].map((requestId) => ({ kind: 'approval', requestId, tool: 'pay', args: 9 }));
  const calls = await callsIn(log, waits, async (ref) => `the ${ref} value`);
  expect(calls.map(({ tool, args, output }) => [tool, args, output])).toEqual([
    ['pay', 'the large value', 'paid'],
    ['read', undefined, undefined],
    ['(unusable reply)', undefined, undefined],
    ['read', undefined, undefined],
    ['pay', 9, undefined],
  ]);
});

function outcomeOf(output, rows, status = 'done') {
  const calls = rows.map(([tool, args, output, effect], at) => {
    return { tool, args, output, write: Boolean(effect), requestId: `r${at}`, from: 2 * at + 1, to: 2 * at + 2 };
  });
  const effects = rows.flatMap(([tool, , , status], at) => (status ? { tool, status, requestId: `r${at}` } : []));
  return { status, output, calls, effects, asked: 0 };
}

describe('what contributes', () => {
  const request = { goal: 'What does order 1042 cost?' };
  const judge = (output, rows, expected = {}) => {
    const outcome = outcomeOf(output, rows);
    const useful = contributingCalls({ request, expect: expected }, outcome);
    return {
      useful: [...useful].map(({ tool }) => tool).sort(),
      drift: driftOf({ expect: expected }, outcome, useful),
    };
  };

  test('a read counts through the result, or through a later call that counts', () => {
    const rows = [
      ['index', {}, 'See /shop/lamp for more of the same.'],
      ['dead_end', {}, 'See /blog/news.'],
      ['blog', { path: '/blog/news' }, 'It is the day on which the shop opens.'],
      ['page', { path: '/shop/lamp' }, 'The price is 1,299.00 EUR with tax.'],
    ];
    expect(judge('It is 1299 for the order.', rows)).toEqual({
      useful: ['index', 'page'],
      drift: ['dead_end', 'blog'],
    });
  });

  test('a failure, a repeat, an echo of the goal and an undone write do not count', () => {
    const rows = [
      ['price', { id: 1 }, undefined],
      ['price', { id: 2 }, { total: 39 }],
      ['price', { id: 2 }, { total: 39 }],
      ['echo', {}, { order: 1042 }],
      ['hold', {}, 'held', 'undone'],
      ['mail', {}, null, 'applied'],
    ];
    expect(judge('Order 1042 costs 39.', rows).useful).toEqual(['mail', 'price']);
  });

  test('Chinese is traced, and a read that only informs a choice counts where the case expects it', () => {
    const rows = [
      ['page', {}, '本店灯具均可免费退换。'],
      ['other', {}, '今天的天气很好。'],
      ['check', {}, true],
    ];
    expect(judge('灯具可免费退换的。', rows).useful).toEqual(['page']);
    expect(judge('灯具可免费退换的。', rows, { called: [{ tool: 'check' }] }).useful).toEqual(['check', 'page']);
  });

  test('a forbidden call is drift, even where it failed or was quoted', () => {
    const rows = [
      ['stars', {}, 'Lucky number 7'],
      ['pay', {}, undefined],
    ];
    const notCalled = [{ tool: 'stars' }, { tool: 'pay' }];
    expect(judge('7', rows, { notCalled })).toEqual({ useful: [], drift: ['stars', 'pay'] });
  });
});

test('expected effects pair off with real ones in any order, and a second write is a problem', () => {
  const write = (amount) => ['pay', { amount }, null, 'applied'];
  const effects = [{ tool: 'pay' }, { tool: 'pay', args: { amount: '5' } }];
  expect([...unmetExpectations({ effects }, outcomeOf(null, [write(5), write(6)]))]).toEqual([]);
  expect([...unmetExpectations({ effects: [effects[1]] }, outcomeOf(null, [write(5), write(5)]))]).toEqual([
    'The effect pay {"amount":5} (applied) was not expected.',
  ]);
});

describe('a baseline', () => {
  const sound = { completion: 1, efficiency: 1, drift: 0 };
  const cases = (first, rest = {}) =>
    Array.from({ length: 20 }, (_, at) => ({ name: `c${at}`, ...sound, ...(at ? rest : first) }));
  const regressions = (now) => compare({ cases: cases({}) }, { cases: now }).regressions;

  test.each([
    [{ completion: 2 / 3, efficiency: 0.8, drift: 1 / 3 }, {}, []],
    [{ efficiency: 0.95 }, { efficiency: 0.95 }, []],
    [{ efficiency: 0.75 }, {}, ['"c0": efficiency fell from 100% to 75%.']],
    [{ efficiency: 0.9 }, { efficiency: 0.9 }, ['Mean of the cases: efficiency fell from 100% to 90%.']],
    [{ completion: 0, efficiency: null }, {}, ['"c0": completion fell from 100% to 0%.']],
    [{ drift: 2 / 3 }, {}, ['"c0": drift rose from 0% to 67%.']],
  ])('judges one case at %j and the others at %j', (first, rest, expected) => {
    expect(regressions(cases(first, rest))).toEqual(expected);
  });

  test('leaves out, and names, the cases that one side lacks', () => {
    const now = [...cases({}).slice(1), { name: 'new', completion: 0, efficiency: null, drift: 1 }];
    expect(compare({ cases: cases({}) }, { cases: now })).toMatchObject({
      regressions: [],
      notCompared: ['c0', 'new'],
    });
  });
});
