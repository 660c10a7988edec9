import { Ajv2020 } from 'ajv/dist/2020.js';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { toStrictSchema, toToolParameters } from '../../../src/platform/model/wire/schemas.js';
import { objectRoot } from '../../../src/runtime/models/ask-structured.js';

const jsonSchema = (schema) => z.toJSONSchema(schema, { io: 'input' });
const accepts = (schema, value) => new Ajv2020({ strict: false }).validate(schema, value);

test('a strict schema requires every field at every depth, with null for an optional one', () => {
  const row = z.object({ kind: z.enum(['a', 'b']).optional(), size: z.int().default(1) });
  const strict = toStrictSchema(jsonSchema(z.object({ rows: z.array(row) })));
  expect(
    accepts(strict, {
      rows: [
        { kind: null, size: null },
        { kind: 'a', size: 2 },
      ],
    }),
  ).toBe(true);
  for (const wrong of [{ size: 1 }, { kind: 'c', size: 1 }, { kind: 'a', size: 1, more: 1 }]) {
    expect(accepts(strict, { rows: [wrong] })).toBe(false);
  }
  expect(JSON.stringify(strict)).not.toMatch(/"\$schema"|"default"|9007199254740991/);
});

test.each([z.record(z.string(), z.string()), z.unknown(), z.tuple([z.string()]), z.looseObject({ a: z.string() })])(
  'a schema that strictness would narrow is not made strict (%#)',
  (field) => expect(toStrictSchema(jsonSchema(z.object({ field })))).toBeUndefined(),
);

test('a recursive schema keeps its meaning inside an object', () => {
  const tree = z.array(z.union([z.number(), z.lazy(() => tree)]));
  const strict = toStrictSchema(objectRoot(jsonSchema(tree)).schema) ?? objectRoot(jsonSchema(tree)).schema;
  expect([accepts(strict, { value: [1, [2, []]] }), accepts(strict, { value: [{ value: [] }] })]).toEqual([
    true,
    false,
  ]);
});

const byId = z.object({ by: z.literal('id'), id: z.number() });
const byName = z.object({ by: z.literal('name'), name: z.string() });

test.each([
  ['a bare object', { type: 'object' }, { any: 1 }],
  ['an empty schema', {}, {}],
  ['an optional field', jsonSchema(z.object({ a: z.string().optional() })), {}],
  ['alternatives', jsonSchema(z.discriminatedUnion('by', [byId, byName])), { by: 'name', name: 'x' }],
  [
    'an intersection',
    { allOf: [jsonSchema(byId), { properties: { more: { type: 'string' } } }] },
    { by: 'id', id: 1, more: 'x' },
  ],
  ['a reference', { $ref: '#/$defs/input', $defs: { input: jsonSchema(byId) } }, { by: 'id', id: 1 }],
  ['a tuple', jsonSchema(z.object({ at: z.tuple([z.number(), z.string()]) })), { at: [1, 'x'] }],
  ['a list of anything', { type: 'object', properties: { list: { type: 'array' } } }, { list: [1] }],
])('a tool whose input is %s is offered as a plain object that allows its arguments', (_, schema, args) => {
  const offered = toToolParameters(schema);
  expect(offered.type).toBe('object');
  for (const keyword of ['oneOf', 'anyOf', 'allOf', '$ref', '$schema']) expect(offered).not.toHaveProperty([keyword]);
  for (const field of Object.values(offered.properties)) expect(field.type !== 'array' || field.items).toBeTruthy();
  expect(accepts(offered, args)).toBe(true);
  if (!offered.additionalProperties)
    expect(Object.keys(offered.properties)).toEqual(expect.arrayContaining(Object.keys(args)));
});
