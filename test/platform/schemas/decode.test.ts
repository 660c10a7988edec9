import { expect, test } from 'vitest';
import { z } from 'zod';
import { toJsonSchema, validate } from '../../../src/platform/schemas/schema.js';

const iso = '2030-01-31T09:30:00.000Z';
const date = new Date(iso);
const id = '1300000000000000123';

test.each([
  [z.date().optional(), iso, date],
  [z.date().nullable(), '2030-01-31', new Date('2030-01-31')],
  [z.array(z.date()), ['2030-01-31T10:30+01:00'], [date]],
  [z.record(z.string(), z.bigint()), { a: id, b: 5 }, { a: BigInt(id), b: 5n }],
  [z.union([z.number(), z.bigint()]), id, BigInt(id)],
  [
    z.union([z.object({ k: z.literal(1), v: z.date() }), z.object({ k: z.literal(2), v: z.string() })]),
    { k: 1, v: iso },
    { k: 1, v: date },
  ],
  [z.tuple([z.date(), z.iso.datetime()]), [iso, iso], [date, iso]],
  [z.array(z.object({ at: z.date(), id: z.bigint() })), `[{"at":"${iso}","id":${id}}]`, [{ at: date, id: BigInt(id) }]],
])('a Date and a BigInt arrive as such at any depth (%#)', async (field, given, value) => {
  const args = { field: given };
  const before = structuredClone(args);
  expect(await validate(z.object({ field }), args)).toEqual({ ok: true, value: { field: value } });
  expect(args).toEqual(before);
});

test('a Date and a BigInt are offered as text', () => {
  const schema = z.object({ at: z.date().min(date), id: z.int64(), n: z.bigint().min(1n).default(5n) });
  const offered = JSON.parse(JSON.stringify(toJsonSchema(schema, 'input')));
  expect(offered.properties).toMatchObject({ at: { type: 'string' }, id: { type: 'string' }, n: { type: 'string' } });
});

test.each(['2030-02-30', '2030-01-31T09:30:00', '01/02/2030', '5', 5])('%j is not taken for a date', async (given) => {
  expect((await validate(z.date(), given)).problems[0]).toContain('with its zone');
});

const kinds = [
  ['zod', (schema) => schema],
  ['JSON Schema', (schema) => toJsonSchema(schema, 'input')],
];

test.each(kinds)('%s decodes text only where it would be refused and has one reading', async (_name, as) => {
  const read = async (field, given) => (await validate(as(z.object({ field })), { field: given })).value?.field;
  expect(await read(z.array(z.number()), '[1, "2"]')).toEqual([1, 2]);
  expect(await read(z.object({ on: z.boolean() }).nullable(), '{"on":"false"}')).toEqual({ on: false });
  expect(await read(z.literal([1, 2]), '2')).toBe(2);
  expect(await read(z.union([z.string(), z.array(z.number())]), '[1]')).toBe('[1]');
  expect(await read(z.unknown(), '[1]')).toBe('[1]');
  for (const text of ['', '007', '1,000', '0x10', 'null']) expect(await read(z.number(), text)).toBeUndefined();
  for (const text of ['a', '[1', '{}']) expect(await read(z.array(z.any()), text)).toBeUndefined();
  const either = z.union([z.object({ a: z.number(), b: z.string() }), z.object({ a: z.string(), b: z.number() })]);
  expect(await read(either, { a: '1', b: '2' })).toBeUndefined();
});

test.each([z.number(), z.coerce.number(), { type: 'integer' }])(
  'a long numeral is never rounded (%#)',
  async (schema) => {
    expect((await validate(schema, id)).problems[0]).toContain('more digits');
  },
);
