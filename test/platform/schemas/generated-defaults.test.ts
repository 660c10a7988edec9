import { randomUUID } from 'node:crypto';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { toJsonSchema } from '../../../src/platform/schemas/schema.js';

test('a model is told of fixed defaults, and of no sample of one that is random or follows the clock', () => {
  const schema = z.object({
    currency: z.string().default('EUR'),
    since: z.string().default('2001-01-01'),
    default: z.object({ id: z.string().default(() => randomUUID()) }),
    today: z.string().default(() => new Date().toISOString().slice(0, 10)),
    second: z.number().default(() => Math.floor(Date.now() / 1_000)),
  });
  expect(toJsonSchema(schema, 'input').properties).toEqual({
    currency: { type: 'string', default: 'EUR' },
    since: { type: 'string', default: '2001-01-01' },
    default: { type: 'object', properties: { id: { type: 'string' } } },
    today: { type: 'string' },
    second: { type: 'number' },
  });
});
