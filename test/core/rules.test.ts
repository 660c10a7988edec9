import { describe, expect, test } from 'vitest';
import { isDuration, isTime, toMilliseconds } from '../../src/core/durations.js';
import { isCondition } from '../../src/core/plans/references.js';
import { criterionOf } from '../../src/core/plans/step-kinds.js';
import { suggest } from '../../src/core/suggest.js';
import { checkAcceptance } from '../../src/platform/expressions/acceptance.js';
import { evaluateCondition } from '../../src/platform/expressions/resolve.js';
import { bindings } from '../define/plans/support.js';

describe('conditions', () => {
  const known = bindings({
    a: {
      n: 3,
      zero: 0,
      none: [],
      state: 'paid',
      price: '12.50',
      sly: '1 == 1',
      day: '2030-02-01',
      pair: { x: 1, y: 2 },
    },
    b: { y: 2, x: 1 },
  });

  test.each([
    ['{{steps.a.n}}', true],
    ['{{steps.a.zero}}', false],
    ['{{steps.a.none}}', false],
    ['!{{steps.a.none}}', true],
    ['not {{steps.a.n}}', false],
    ['{{steps.a.absent.deeper}}', false],
    ['{{steps.a.absent}} == null', true],
    ['{{steps.a.absent}} < 5', false],
    ['{{steps.a.n}}>=3', true],
    ['{{steps.a.n}} > 3', false],
    ['-1.5 < {{steps.a.n}}', true],
    ['{{steps.a.price}} > 9', true],
    ['{{steps.a.state}} === "paid"', true],
    ["'{{steps.a.state}}' !== 'paid'", false],
    ['{{steps.a.state}} == paid', true],
    ['{{steps.a.sly}} == true', false],
    ['{{steps.a.sly}} == "1 == 1"', true],
    ['{{steps.a.day}} > "2030-01-31"', true],
    ['{{steps.a.pair}} == {{steps.b}}', true],
    ['{{steps.a.none}} != []', false],
    ['{{steps.a.zero}} == false', false],
    ['{{steps.a.state}} == paid and {{steps.a.price}} > 9', true],
    ['{{steps.a.state}} == "open or paid" || {{steps.a.zero}}', false],
    ['true or {{steps.a.zero}} and false', true],
    ['(true or {{steps.a.zero}}) && false', false],
    ['not ({{steps.a.zero}} or {{steps.a.state}} == open)', true],
  ])('%s is %s', (when, truth) => {
    expect(evaluateCondition(when, known)).toBe(truth);
  });

  test.each([
    'The price is fair',
    '{{steps.a}} and the price is fair',
    '({{steps.a}} or {{steps.b}}',
    '!{{steps.a}} == 1',
    '{{steps.a}} = 1',
    'steps.a.n > 1',
    '{{steps.a.n > 1}}',
  ])('%s is no condition', (text) => {
    expect(isCondition(text)).toBe(false);
    expect(() => evaluateCondition(text, known)).toThrow('is not a condition');
  });

  test('values that have no order are refused, not guessed at', () => {
    expect(() => evaluateCondition('{{steps.a.state}} > 1', known)).toThrow('compares "paid" with 1');
  });
});

describe('durations', () => {
  test.each([
    ['5s', 5000],
    ['2 days', 172_800_000],
    ['1h 30m', 5_400_000],
    ['1 hour and 30 Minutes', 5_400_000],
    ['1.1s', 1100],
    [250, 250],
    [0, 0],
  ])('%s is %d ms', (duration, milliseconds) => {
    expect(toMilliseconds(duration)).toBe(milliseconds);
  });

  test.each(['5', '-5s', -1, '', 'soon', '5s later', '1h 30', '2 months', '500 years', Number.NaN, null])(
    '%j is refused',
    (duration) => {
      expect(isDuration(duration)).toBe(false);
      expect(() => toMilliseconds(duration)).toThrow(expect.objectContaining({ code: 'bad_duration' }));
    },
  );

  test('a time needs its zone and a day that exists', () => {
    const times = ['2030-01-31', '2030-01-31T09:00+02:00', '2030-01-31T09:00:00', '2030-02-30', '01/02/2030'];
    expect(times.map(isTime)).toEqual([true, true, false, false, false]);
  });
});

describe('acceptance', () => {
  test.each([
    [{ notEmpty: true }, 0, ' \n'],
    [{ notEmpty: true }, [null], {}],
    [{ status: [200, 'ok'] }, { status: 200 }, { status: 500 }],
    [{ status: 'ok' }, { status: 'ok' }, 'ok'],
    [{ required: ['rows[0].id'] }, { rows: [{ id: 0 }] }, { rows: [{ id: null }] }],
    [{ required: ['price (net)'] }, { 'price (net)': 1 }, { price: 1 }],
    [{ required: ['a.price (net)'] }, { a: { 'price (net)': 1 } }, { a: { price: 1 } }],
    [{ required: ['constructor'] }, { constructor: 1 }, {}],
    [{ minLength: 2 }, [1, 2], 22],
    [{ maxLength: 2 }, '😀😀', 'abc'],
    [{ contains: ['say "hi"'] }, { text: 'I say "hi"' }, 'hi'],
    [{ noMarkup: true }, 'a < b, List<string>, <ann@example.com>', { text: 'Hi <b>there</b>' }],
    [{ noMarkup: true }, { a: { b: 1 } }, 'Dear {{name}}'],
    [{ noMarkup: true }, 'I think so', '<think>so'],
  ])('%j accepts %j and refuses %j', (rules, good, bad) => {
    expect(checkAcceptance(rules, good)).toEqual([]);
    expect(checkAcceptance(rules, bad)).toHaveLength(1);
  });

  test('a criterion in words is left to a model', () => {
    expect(checkAcceptance('It is polite', null)).toEqual([]);
    const criteria = ['It is polite', { criterion: 'It is polite' }, { notEmpty: true }, ' '];
    expect(criteria.map((acceptance) => criterionOf({ acceptance }))).toEqual([
      'It is polite',
      'It is polite',
      undefined,
      undefined,
    ]);
  });
});

test('a slip gets the nearest name, and anything else the known ones', () => {
  expect(suggest('SendEmail', ['send_emails', 'send_email'])).toBe(' Did you mean "send_email"?');
  expect(suggest('tiemout', ['timeout'])).toBe(' Did you mean "timeout"?');
  expect(suggest('fly', ['add', 'divide'])).toBe(' Known: add, divide.');
});
