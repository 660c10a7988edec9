import { expect, test } from 'vitest';
import { z } from 'zod';
import * as is from '../../src/platform/options.js';

const cap = is.options({ name: is.filledText, max: is.wholeNumber(1, 9), body: is.anything }, 'name');
const schema = is.options({ caps: z.array(cap), memory: z.union([is.flag, cap, is.callable]), tags: is.texts });

test.each([
  [{ cps: [] }, 'has the unknown key "cps". Did you mean "caps"?'],
  [{ caps: [{}] }, 'lacks "caps[0].name", which must be a text that is not empty.'],
  [{ caps: [{ name: 'a', max: 1e99 }] }, 'has 1e+99 as "caps[0].max", which must be a whole number from 1 to 9.'],
  [{ memory: 1 }, 'has 1 as "memory", which must be true or false, or an object, or a function.'],
  [{ memory: { name: 1 } }, 'has 1 as "memory.name", which must be a text that is not empty.'],
  [{ memory: { name: 'a', mxa: 1 } }, 'has the unknown key "memory.mxa". Did you mean "max"?'],
  [[], 'must be an object, not an empty list.'],
])('%j has one problem, which names its place', (given, problem) => {
  expect(is.problemsOf(schema, given)).toEqual([problem]);
});

test('a key with undefined is absent, whether it is unknown or required', () => {
  expect(is.problemsOf(schema, { other: undefined })).toEqual([]);
  expect(is.problemsOf(is.options({ key: is.anything }, 'key'), { key: undefined })).toEqual([
    'lacks "key", which must be anything.',
  ]);
});

test('a value that may be a secret is not quoted', () => {
  expect(is.problemsOf(schema, { tags: 'Bearer abc' }, { hideValues: true })).toEqual([
    'has a wrong value as "tags", which must be a list of texts.',
  ]);
});

test('a list that is wrong throughout is refused in a few lines', () => {
  expect(is.problemsOf(schema, { tags: Array(100).fill(0) })).toHaveLength(40);
  expect(is.problemsOf(schema, { tags: Array(200_000).fill(0) }).length).toBeOneOf([1, 40]);
});
