import fc from 'fast-check';
import { expect, test } from 'vitest';
import { jsonBytes, jsonParts } from '../../src/platform/json-parts.js';
import { mapStrings, mapStringsInTurns } from '../../src/platform/redaction/map-strings.js';
import { TooLarge, toTypedJson } from '../../src/platform/schemas/typed-json.js';

const rows = Array.from({ length: 9_000 }, (_, id) => ({ id, name: 'token', value: `é${id}`, gone: undefined }));
const large = [
  rows,
  { gone: undefined, rows, ['__proto__']: [rows, undefined, new Date(0)], name: 'key', value: rows.map(String) },
  Object.fromEntries(rows.map((row) => [`é-${row.id}`, row])),
  [`"${'😀'.repeat(300_000)}\ud83d`, 1],
];

test.each(large.map((value) => [value]))(
  'large value %# is written in small parts, as JSON.stringify would',
  (value) => {
    const parts = [...jsonParts(value)];
    expect(parts.join('') === JSON.stringify(value)).toBe(true);
    expect(parts.filter((part) => part.length > 300_000 || !part.isWellFormed())).toHaveLength(0);
    expect(jsonBytes(value)).toBe(Buffer.byteLength(JSON.stringify(value)));
  },
);

test.each(large.map((value) => [value]))('large value %# is masked in turns as it would be at once', async (value) => {
  const editor = (text, { field }) =>
    text.includes('é') || field === 'key' ? [{ start: 0, end: 1, write: () => `<${field}>` }] : [];
  expect(JSON.stringify(await mapStringsInTurns(value, editor)) === JSON.stringify(mapStrings(value, editor))).toBe(
    true,
  );
  expect((await mapStringsInTurns(value, () => [])) === value).toBe(true);
});

test('a copy is what JSON makes of the value', () => {
  const odd = [-0, () => {}, Symbol('s'), Object('boxed'), Uint8Array.of(1), new Array(2), { toJSON: (key) => key }];
  const plain = fc.anything({ withNullPrototype: true, withSparseArray: true, withObjectString: true });
  const check = (value) => {
    const { json, types } = toTypedJson(value);
    if (types.length === 0) expect(json).toEqual(JSON.parse(JSON.stringify(value) ?? 'null'));
  };
  fc.assert(fc.property(plain, check), {
    examples: [[odd], [{ ...odd }], [JSON.parse('{"__proto__":{"a":1},"b":2}')]],
  });
});

test('a value that shares its parts is given up on before it is unfolded', () => {
  const doubled = Array.from({ length: 60 }).reduce((inner) => [inner, inner], 'text');
  expect(() => toTypedJson(doubled, 1_000)).toThrow(TooLarge);
});
