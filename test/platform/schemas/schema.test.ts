import { expect, test } from 'vitest';
import { z } from 'zod';
import { dropOptionalNulls, toJsonSchema, validate } from '../../../src/platform/schemas/schema.js';

test('zod gives back what it parsed, and may refine asynchronously', async () => {
  const schema = z.object({ n: z.number().default(2), id: z.string().refine(async (id) => id !== 'x', 'is taken') });
  expect(await validate(schema, { id: 'a' })).toEqual({ ok: true, value: { n: 2, id: 'a' } });
  expect(await validate(schema, { id: 'x' })).toEqual({ ok: false, problems: ['id: is taken'] });
});

test('problems name their paths in both kinds of schema', async () => {
  const schema = z.object({ rows: z.array(z.object({ id: z.string(), 'a/b': z.enum(['x', 'y']) })) });
  for (const form of [schema, z.toJSONSchema(schema)]) {
    expect((await validate(form, { rows: [{ 'a/b': 'z' }] })).problems).toEqual([
      'rows[0].id: is required',
      expect.stringMatching(/^rows\[0\]\["a\/b"\]: .*"x".*"y"/),
    ]);
  }
});

test.each([
  [{ $schema: 'http://json-schema.org/draft-07/schema#', items: [{ type: 'string' }] }, ['a'], [1]],
  [{ items: [{ type: 'string' }] }, ['a'], [1]],
  [{ $schema: 'https://json-schema.org/draft/2020-12/schema', prefixItems: [{ type: 'string' }] }, ['a'], [1]],
  [{ type: 'string', format: 'email', 'x-vendor': 1 }, 'ann@example.com', 'ann'],
  [{ type: 'string', format: 'unheard-of', pattern: '^a\\_b$' }, 'a_b', 'ab'],
  [{ multipleOf: 0.01 }, 19.99, 19.995],
  [{ type: 'object', required: ['constructor'] }, { constructor: 1 }, {}],
  [{ type: 'object', properties: { next: { $ref: '#' } } }, { next: {} }, { next: 1 }],
  [{ type: 'number', minimum: 0, exclusiveMinimum: true }, 0.5, 0],
  [{ type: 'number', maximum: 9, exclusiveMaximum: true }, 8.5, 9],
  [{ minimum: 0, exclusiveMinimum: false, exclusiveMaximum: true }, 0, -1],
  [{ not: { minimum: 0, exclusiveMinimum: true } }, 0, 1],
  [{ type: 'string', enum: ['a'], nullable: true }, null, 'b'],
  [{ nullable: true, oneOf: [{ type: 'string' }] }, null, 1],
  [{ nullable: false, allOf: [{ type: 'string' }] }, 'a', null],
  [
    {
      nullable: true,
      $ref: '#/components/schemas/default',
      components: { schemas: { default: { minimum: 0, exclusiveMinimum: true } } },
    },
    1,
    0,
  ],
  [{ properties: { nullable: false } }, {}, { nullable: 1 }],
  [{ const: { nullable: true } }, { nullable: true }, {}],
  [{ $id: 'same', type: 'string' }, 'a', 1],
  [{ $id: 'same', type: 'number' }, 1, 'a'],
])('%j accepts %j and refuses %j', async (schema, good, bad) => {
  expect([(await validate(schema, good)).ok, (await validate(schema, bad)).ok]).toEqual([true, false]);
});

test("a model is shown OpenAPI's keywords as JSON Schema spells them, and the user's schema is unchanged", () => {
  const amount = Object.freeze({ type: 'number', minimum: 0, exclusiveMinimum: true, nullable: true });
  const schema = { properties: { amount } };
  const standard = { '~standard': { version: 1, validate() {}, jsonSchema: { input: () => ({ ...schema }) } } };
  for (const form of [schema, standard]) {
    expect(toJsonSchema(form, 'input').properties).toEqual({
      amount: { type: ['number', 'null'], exclusiveMinimum: 0 },
    });
  }
});

test('a JSON Schema leaves the value as it is', async () => {
  const schema = { type: 'object', properties: { n: { type: 'number', default: 1 } } };
  expect(await validate(schema, Object.freeze({ extra: 1 }))).toEqual({ ok: true, value: { extra: 1 } });
});

test("a broken JSON Schema is the schema's fault, not the value's", async () => {
  await expect(validate({ type: 'text' }, 'a')).rejects.toMatchObject({ code: 'bad_schema' });
});

test('a value that is wrong throughout gets a short list of problems', async () => {
  const { problems } = await validate(z.array(z.string()), Array(5000).fill(1));
  expect([problems.length, problems.at(-1)]).toEqual([21, 'and 4980 more']);
});

test('any zod schema can be described, once', () => {
  const schema = z.object({ at: z.date(), size: z.string().transform(Number), map: z.map(z.string(), z.bigint()) });
  expect(toJsonSchema(schema, 'input').properties).toEqual({
    at: { type: 'string', format: 'date-time' },
    size: { type: 'string' },
    map: {},
  });
  expect(toJsonSchema(schema, 'output')).toBe(toJsonSchema(schema, 'output'));
});

test('null for an optional field becomes absent at any depth, unless null is allowed', () => {
  const node = z.object({
    needed: z.string(),
    note: z.string().optional(),
    size: z.number().default(1),
    parent: z.string().nullish(),
    get children() {
      return z.array(node).optional();
    },
  });
  const given = { needed: null, note: null, size: null, parent: null, children: [{ needed: 'a', children: null }] };
  expect(dropOptionalNulls(node, given)).toEqual({ needed: null, parent: null, children: [{ needed: 'a' }] });
});

test('the nulls of a union are dropped by the variant that knows the field', () => {
  const schema = z.discriminatedUnion('kind', [
    z.object({ kind: z.literal('a'), note: z.string().optional() }),
    z.object({ kind: z.literal('b') }),
  ]);
  expect(dropOptionalNulls(schema, { kind: 'a', note: null })).toEqual({ kind: 'a' });
});
