import { expect, test } from 'vitest';
import { dependenciesOf } from '../../src/core/references.js';
import { renameSteps } from '../../src/core/rename-steps.js';
import { resolveReferences } from '../../src/platform/expressions/resolve.js';

const orders = [
  { id: 'a', status: 'open', total: '90', items: [{ name: 'Lamp' }] },
  { id: 'b', status: 'paid', total: '120.5', items: [{ name: 'Desk' }, { name: 'Lamp' }] },
  { id: 'c', status: 'open', total: '200', items: [{ name: 'Desk' }] },
];
const variants = { 17: { id: 17, options: { 'lamp size': 'S' } }, 18: { id: 18, options: { 'lamp size': 'L' } } };
const known = { steps: new Map(Object.entries({ orders, variants, none: null })), inputs: { least: 100 }, task: {} };
const value = (expression) => resolveReferences(`{{expr: ${expression}}}`, known);

test.each([
  ['steps.orders.filter(o => o.status == "open" and o.total > inputs.least).map(o => o.id)', ['c']],
  ["steps.orders.filter((o) => (o.id == 'a' or o.id == 'b') && !(o.total < 100)).length", 1],
  ["steps.orders.find(o => o.items.some(i => i.name == 'Desk')).id", 'b'],
  ["steps.variants.find(v => v.options['lamp size'] == 'L').id", 18],
  ["steps.orders.find(o => o.id == 'z').id ?? 'none'", 'none'],
  ['steps.orders.sortBy(o => o.total).reverse().map(o => ({ key: o.id }))[0]', { key: 'c' }],
  ['steps.orders.flatMap(o => o.items).length > 3 ? 1 : 2', 1],
  ['steps.none.filter(x => x.a)', null],
  ["'}} {{steps.orders}}'", '}} {{steps.orders}}'],
])('%s has its value', (expression, expected) => {
  expect(value(expression)).toEqual(expected);
  expect(orders[0].id).toBe('a');
});

test.each([
  ["steps.orders.find(o => o.id == 'z').id", 'nothing matched'],
  ['steps.orders.map(o => o.nope)', 'a field is missing'],
  ['steps.orders.constructor', 'a field is missing'],
  ['steps.orders.splice(1)', 'no method "splice"'],
  ['process.env', '"process" is not known'],
  ['steps[inputs.least]', 'cannot be computed'],
  ['12345678901234567890', 'needs quotes'],
  [`${'('.repeat(5_000)}1${')'.repeat(5_000)}`, 'too deeply'],
])('a faulty expression is refused with its cause (%#)', (expression, cause) => {
  expect(() => value(expression)).toThrow(cause);
});

test('a step depends on the steps that its expressions read, also once they are renamed', () => {
  const step = {
    id: 's',
    tool: 't',
    args: { x: "{{expr: steps.a.find(o => o.k == steps['b-1'].k && o.t == 'steps.c')}}" },
  };
  expect(dependenciesOf(step)).toEqual(['a', 'b-1']);
  expect(dependenciesOf(renameSteps({ steps: [step] }, new Map([['b-1', 'z']])).steps[0])).toEqual(['a', 'z']);
});
