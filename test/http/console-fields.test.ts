import { expect, test } from 'vitest';
import { applyTexts, listFields } from '../../src/report/browser/console/argument-fields.js';
import { readJson, readNumber } from '../../src/report/browser/console/typed-values.js';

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
