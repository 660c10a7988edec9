import { toStandardJsonSchema } from '@valibot/to-json-schema';
import { type } from 'arktype';
import * as v from 'valibot';
import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { argumentProblems } from '../../../src/define/plans/check-plan.js';
import { defineTool } from '../../../src/define/tools/define-tool.js';
import { dropOptionalNulls, toJsonSchema, validate } from '../../../src/platform/schemas/schema.js';

const toolWith = (input) => defineTool({ name: 'a', description: 'A.', input, run() {} });

describe.each([
  [
    'Valibot',
    toStandardJsonSchema(
      v.object({
        id: v.pipe(
          v.string(),
          v.check((id) => id !== 'x', 'must not be x'),
        ),
        count: v.optional(v.number(), 1),
        size: v.optional(
          v.pipe(
            v.string(),
            v.transform((text) => text.length),
          ),
        ),
        tags: v.optional(v.array(v.object({ on: v.boolean() }))),
        at: v.optional(v.date()),
        big: v.optional(v.bigint()),
      }),
    ),
  ],
  [
    'ArkType',
    type({
      id: type('string').narrow((id, context) => id !== 'x' || context.reject({ message: 'must not be x' })),
      count: 'number = 1',
      'size?': type('string').pipe((text) => text.length),
      'tags?': type({ on: 'boolean' }).array(),
      'at?': 'Date',
      'big?': 'bigint',
    }),
  ],
])('a schema of %s', (_name, schema) => {
  test('describes its fields, whatever rules JSON Schema lacks', () => {
    expect(toJsonSchema(schema, 'input')).toMatchObject({
      type: 'object',
      required: ['id'],
      properties: {
        id: { type: 'string' },
        size: { type: 'string' },
        at: { format: 'date-time' },
        big: { type: 'string' },
      },
    });
    const { properties } = toJsonSchema(schema, 'output');
    expect(properties.id.type).toBe('string');
    expect(properties.size.type).toBeUndefined();
  });

  test('applies its defaults and transforms', async () => {
    expect(await validate(schema, { id: 'a', size: 'four' })).toEqual({
      ok: true,
      value: { id: 'a', count: 1, size: 4 },
    });
    expect(dropOptionalNulls(schema, { id: 'a', size: null })).toEqual({ id: 'a' });
  });

  test('names the field that is wrong', async () => {
    expect((await validate(schema, {})).problems).toEqual(['id: is required']);
    expect((await validate(schema, { id: 'x' })).problems).toEqual(['id: must not be x']);
    expect((await validate(schema, { id: 'a', tags: [{ on: 3 }] })).problems).toEqual([
      expect.stringMatching(/^tags.0.?\.on: .*boolean/),
    ]);
    expect((await validate(schema, { id: 'a', count: '1300000000000000123' })).problems[0]).toContain('more digits');
    expect((await validate(schema, { id: 'a', at: 'soon' })).problems[0]).toContain('2030-01-31');
  });

  test('reads from text what it would refuse as text, and nothing else', async () => {
    const given = {
      id: '7',
      count: '2',
      tags: '[{"on":"true"}]',
      at: '2030-01-31T09:30:00Z',
      big: '1300000000000000123',
    };
    const value = { id: '7', count: 2, tags: [{ on: true }], at: new Date(given.at), big: 1300000000000000123n };
    expect(await validate(schema, given)).toEqual({ ok: true, value });
    expect((await validate(schema, { id: 'a', count: '2' }, { decode: 'none' })).ok).toBe(false);
  });

  test("checks a plan's literal arguments, and lets references pass", async () => {
    const tool = toolWith(schema);
    expect(await argumentProblems(tool, { id: '{{steps.a}}', tags: [{ on: '{{steps.b}}' }] })).toEqual([]);
    expect(await argumentProblems(tool, { id: '{{steps.a}}', count: 'many' })).toEqual([
      expect.stringContaining('count'),
    ]);
    expect(await argumentProblems(tool, { id: 'a', cuont: 1 })).toEqual([
      expect.stringContaining('Did you mean "count"'),
    ]);
  });
});

test('validation may be asynchronous, and may throw', async () => {
  const lookUp = async (id) => {
    if (id === 'boom') throw new Error('The directory is down');
    return id === 'ann';
  };
  const schema = toStandardJsonSchema(
    v.objectAsync({ id: v.pipeAsync(v.string(), v.checkAsync(lookUp, 'is nobody')) }),
  );
  expect(toJsonSchema(schema, 'input').properties).toEqual({ id: { type: 'string' } });
  expect(await validate(schema, { id: 'ann' })).toEqual({ ok: true, value: { id: 'ann' } });
  expect((await validate(schema, { id: 'bob' })).problems).toEqual(['id: is nobody']);
  expect((await validate(schema, { id: 'boom' })).problems[0]).toContain('The directory is down');
});

test('a schema that cannot give its JSON Schema is refused, with the remedy', () => {
  expect(() => toolWith(v.object({ id: v.string() }))).toThrow('toStandardJsonSchema');
  expect(() => toolWith({ id: toStandardJsonSchema(v.string()) })).toThrow('"input"');
});

test('a JSON Schema that zod made stays a JSON Schema', async () => {
  const schema = z.toJSONSchema(z.object({ id: z.string().trim() }));
  expect(toJsonSchema(toolWith(schema).input, 'input')).toBe(schema);
  expect(await validate(schema, { id: ' a ' })).toEqual({ ok: true, value: { id: ' a ' } });
});
