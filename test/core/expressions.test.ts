import fc from 'fast-check';
import { expect, test } from 'vitest';
import { compilePlan } from '../../src/agent/planning/code/compile-plan.js';
import { formatExpression } from '../../src/core/expressions/expression.js';
import { parseExpression } from '../../src/core/expressions/parse-expression.js';
import { dependenciesOf, renameSteps } from '../../src/core/plans/references.js';
import { evaluateCondition, resolveReferences } from '../../src/platform/expressions/resolve.js';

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

test.each([
  ['0.1 + 0.2', 0.3],
  ['steps.orders.reduce((sum, o) => sum + o.total, 0)', 410.5],
  ['2 + 3 * 4 - 10 % 4 - -1', 13],
  ['100 / 3', 33.3333333333333],
  ['Math.round(1.005 * 100) / 100', 1.01],
  [
    '[Math.round(-2.5), Math.floor(-2.5), Math.ceil(2.1), Math.abs(-3), Math.max(...steps.orders.map(o => o.total))]',
    [-2, -3, 3, 3, 200],
  ],
  ['(100 / 3 * 1.19).toFixed(2) + (1.005).toFixed(2).concat(" EUR")', '39.671.01 EUR'],
  ["daysBetween('2031-02-27', '2032-03-01T08:00:00Z')", 368],
  ["addDays('2031-12-31T23:30:00-05:00', 1)", '2032-01-01T23:30:00-05:00'],
  ["['100.00' <= '25.00', '2031-01-10T09:30:00-05:00' < '2031-01-10T12:00:00Z', '1.0' == '1']", [false, false, false]],
])('%s is worked out exactly', (expression, expected) => {
  expect(value(expression)).toEqual(expected);
});

test.each([
  ['1 / 0', 'by zero'],
  ['1e308 * 10', 'more than a number can hold'],
  ['9007199254740992 + 1', 'cannot hold'],
  ['steps.none + 1', 'null is not a number'],
  ['steps.orders[0].total + steps.orders[1].total', 'two numerals'],
  ['2031-10-11', 'needs quotes'],
  ["addDays('next week', 1)", 'no ISO 8601'],
  ["addDays('2031-02-29', 1)", 'no ISO 8601'],
  ["'ab'.padEnd(5000).split('').map(a => 'ab'.padEnd(5000).split('').filter(b => b == a))", 'takes too long'],
])('%s fails with its cause', (expression, cause) => {
  expect(() => value(expression)).toThrow(cause);
});

test('any text is read or refused with a cause, and what is read prints as itself', () => {
  const words =
    "steps.orders inputs.least x => ( ) [ ] { } , . ?. ... ? : ?? && ! - + / < == in 1 2.5 1e400 'a' \" ' \\ .map( .sort( .length Math.max( new Date( null {{ }} {{expr: {{js: {{item}} and not".split(
      ' ',
    );
  const texts = fc.array(fc.oneof(fc.constantFrom(...words), fc.constantFrom(...words), fc.string({ maxLength: 2 })), {
    maxLength: 9,
  });
  const refusing = (work) => {
    try {
      return work();
    } catch (error) {
      if (!['bad_reference', 'bad_condition'].includes(error.code)) throw error;
    }
  };
  const property = fc.property(texts, fc.constantFrom('', ' '), (pieces, between) => {
    const text = pieces.join(between);
    const printed = refusing(() => formatExpression(parseExpression(text)));
    if (printed !== undefined) expect(formatExpression(parseExpression(printed))).toBe(printed);
    for (const whole of [text, `{{expr: ${text} }}`, `{{js: ${text} }}`])
      refusing(() => resolveReferences(whole, known));
    refusing(() => evaluateCondition(text, known));
    compilePlan([`x = ${text}`, text], { tools: new Map(), agents: [], goals: [] });
  });
  fc.assert(property, { seed: 3, numRuns: Number(process.env.FUZZ_RUNS ?? 3_000) });
});
