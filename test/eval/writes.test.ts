import { expect, test } from 'vitest';
import { compare, compareRuns } from '../../src/eval/baseline.js';
import { Stubs } from '../../src/eval/eval-tools.js';
import { compareWrites } from '../../src/rehearsal/compare-writes.js';

const pay = (vendor, more = {}) => ({ tool: 'pay', args: { vendor, ...more } });

test('writes are compared in any order, and the most alike are paired', () => {
  const before = [pay('A', { lines: [1] }), pay('B', { lines: [2] }), pay('C'), { tool: 'mail', args: {} }];
  const after = [pay('C'), pay('B', { lines: [2, 3] }), pay('X', { lines: [1] }), pay('C')];
  expect(compareWrites(before, after)).toMatchObject([
    { kind: 'changed', changes: [{ argument: 'vendor', from: 'A', to: 'X' }] },
    { kind: 'changed', changes: [{ argument: 'lines[1]', to: 3 }] },
    { kind: 'gone', before: { tool: 'mail' } },
    { kind: 'new', after: pay('C') },
  ]);
});

test('each of thousands of changed writes finds its own partner', () => {
  const batch = (vendor) => Array.from({ length: 10_000 }, (_, id) => pay(vendor, { id, currency: 'EUR' }));
  const differences = compareWrites(batch('A'), batch('B').reverse());
  expect(differences.filter(({ changes }) => changes.length === 1)).toHaveLength(10_000);
});

test('a run may write what any run of the baseline did, but a rare write may not become the rule', () => {
  const before = [[pay('A')], [pay('A')], [pay('B')]];
  expect(compareRuns(before, [[pay('B')], [pay('A')]]).differences).toEqual([]);
  expect(compareRuns(before, [[pay('B')], [pay('B')]]).differences).toEqual([
    'in 2 of 2 runs, changed: pay {"vendor":"A"}, vendor: "A" -> "B"',
  ]);
});

test('an argument that differs in every run of the baseline is named and left out', () => {
  const before = ['x', 'y', 'z'].map((memo) => [pay('A', { memo })]);
  expect(compareRuns(before, [[pay('A', { memo: 'w' })]])).toEqual({ differences: [], varying: ['pay.memo'] });
  expect(compareRuns(before, [[pay('B', { memo: 'w' })]]).differences).toHaveLength(1);
});

test('a baseline of an earlier release says that writes were not compared', () => {
  const old = { name: 'a', completion: 1, efficiency: 1, drift: 0 };
  const comparison = compare({ cases: [old] }, { cases: [{ ...old, writes: [[pay('A')]] }] });
  expect(comparison).toMatchObject({ regressions: [], writesNotCompared: ['a'] });
});

test('stubs go by the closest arguments and then in order, and a retry keeps its stub', async () => {
  const calls = [{ result: 'any' }, { args: { id: 1 }, result: 'first' }, { args: { id: 1 }, result: 'last' }];
  const stubs = new Stubs({ stubs: new Map(), calls: calls.map((call) => ({ tool: 'get', ...call })) });
  const results = [];
  for (const [requestId, id] of Object.entries({ a: 1, b: 2, c: 1, d: 1 }).concat([['a', 1]]))
    results.push(await stubs.answer({ name: 'get', effect: 'read' }, { id }, { requestId, attempt: 1 }));
  expect(results).toEqual(['first', 'any', 'last', 'last', 'first']);
});
