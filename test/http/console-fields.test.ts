import { expect, test } from 'vitest';
import { z } from 'zod';
import {
  applyTexts,
  fillDefaults,
  listFields,
  listLeftOut,
  readJson,
  readNumber,
} from '../../src/report/browser/console/argument-fields.js';

test.each(['1,500', '1.500', '1 500', '007', '1e3', '0x10', '12 EUR', '9007199254740993', '0.12345678901234567891'])(
  'the typed number %s is refused, not changed',
  (text) => expect(() => readNumber(text, 'It')).toThrow(/plain number|too many digits/),
);

test('plain numbers arrive as typed, and JSON that would be rounded is refused', () => {
  expect(['0', '-12', ' 19.90 ', '0.250', '1500'].map((text) => readNumber(text, 'It'))).toEqual([
    0, -12, 19.9, 0.25, 1500,
  ]);
  expect(readJson('["9007199254740993", 1.50, 1e3]', 'It')).toEqual(['9007199254740993', 1.5, 1000]);
  for (const text of ['[9007199254740993]', '1e999', '1e-999']) expect(() => readJson(text, 'It')).toThrow('exactly');
});

test('an edit changes only what was typed, and each value keeps its type', () => {
  const args = {
    id: '007',
    note: 'a\r\nb\u200b',
    payee: { iban: 'DE02', rate: 1e-7 },
    urgent: false,
    memo: 'x',
    none: null,
  };
  const schema = { properties: { memo: { type: 'string' }, fee: { type: 'number' }, constructor: { type: 'string' } } };
  const fields = listFields(args, schema);
  const typed = { id: '0080', 'payee.iban': 'DE03', urgent: 'true', memo: '', fee: '2' };
  const texts = Object.fromEntries(
    Object.entries(typed).map(([name, text]) => [fields.findIndex(({ path }) => path.join('.') === name), text]),
  );
  const { memo: _, ...kept } = args;
  expect(applyTexts(args, fields, {})).toEqual(args);
  expect(applyTexts(args, fields, texts)).toEqual({
    ...kept,
    id: '0080',
    payee: { iban: 'DE03', rate: 1e-7 },
    urgent: true,
    fee: 2,
  });
  expect(fields[1]).toMatchObject({ kind: 'json', initial: String.raw`"a\r\nb\u200b"` });
});

test('a decimal comma is refused with the advice to use a point, and a comma of thousands gets no such guess', () => {
  expect(() => readNumber('12,50', 'It')).toThrow('a point before its decimals, as in 12.50');
  expect(() => readNumber('1,500', 'It')).toThrow('no separator of thousands');
});

const tip = z.number().default(5);
const payee = z.object({ iban: z.string(), isFirm: z.boolean(), bank: z.object({ bic: z.string() }).optional() });
const schemaOf = (shape) => z.toJSONSchema(z.object(shape), { io: 'input' });

test('a default is sent in place of a value that an edit takes away, at any depth', () => {
  const inner = z.object({ tip });
  const schema = schemaOf({ tip, unused: tip, bill: inner.nullable(), lines: z.array(inner), added: inner.optional() });
  const before = { tip: 0, bill: { tip: 0 }, lines: [{ tip: 0 }, { tip: 1 }] };
  expect(fillDefaults({ bill: {}, lines: [{}, { tip: 1 }], added: {} }, before, schema)).toEqual({
    tip: 5,
    bill: { tip: 5 },
    lines: [{ tip: 5 }, { tip: 1 }],
    added: { tip: 5 },
  });
  expect(listLeftOut('bill', { tip: 0, lines: [{ tip: 0 }], n: 1 }, { lines: [{}], n: 2 })).toEqual([
    'bill.tip',
    'bill.lines.0.tip',
  ]);
});

test('an optional object is dropped once all of its fields are cleared', () => {
  const args = { payee: { iban: 'DE02', isFirm: true, bank: { bic: 'X' } } };
  const edit = (shape, texts) => applyTexts(args, listFields(args, schemaOf({ payee: shape })), texts);
  const cleared = { 0: '', 1: '', 2: '' };
  for (const shape of [payee.optional(), payee.nullish()]) expect(edit(shape, cleared)).toEqual({});
  expect(edit(payee.optional(), { 0: '', 2: '' })).toEqual({ payee: { iban: '', isFirm: true } });
  expect(edit(payee, cleared)).toEqual({ payee: { iban: '' } });
  expect(listFields(args, schemaOf({ payee: payee.optional() }))[1].options).toContain('');
});
