import fc from 'fast-check';
import { expect, test } from 'vitest';
import { leavesOf, mapLeaves, mapTexts, textsIn } from '../../src/core/json.js';

test('leaves come in the order of the text, each with its path', () => {
  expect(leavesOf({ a: [1, {}, { '': null }], b: 'x' })).toEqual([
    { leaf: 1, path: ['a', '0'] },
    { leaf: null, path: ['a', '2', ''] },
    { leaf: 'x', path: ['b'] },
  ]);
  expect(leavesOf('x')).toEqual([{ leaf: 'x', path: [] }]);
});

test('a copy has the text of its original, also with a field named __proto__', () => {
  const isCopied = (text) => JSON.stringify(mapLeaves(JSON.parse(text), (leaf) => leaf)) === text;
  fc.assert(fc.property(fc.jsonValue(), (value) => isCopied(JSON.stringify(value))));
  expect(isCopied('{"__proto__":{"admin":true}}')).toBe(true);
});

test('no depth overflows the stack, and a copy of a circle is refused', () => {
  expect(textsIn(JSON.parse(`${'['.repeat(100_000)}"deep"${']'.repeat(100_000)}`))).toEqual(['deep']);
  const circle = [];
  circle.push(circle);
  expect(() => mapTexts(circle, (text) => text)).toThrow('contains itself');
});
