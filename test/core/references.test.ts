import fc from 'fast-check';
import { expect, test } from 'vitest';
import { formatPath } from '../../src/core/field-paths.js';
import { dependenciesOf, mentionsItem, renameSteps } from '../../src/core/plans/references.js';
import { resolveReferences } from '../../src/platform/expressions/resolve.js';
import { bindings } from '../define/plans/support.js';

const seeded = { seed: 7, numRuns: 300 };
const known = bindings(
  { a: { n: 3, rows: [{ 'Ask Price': 5, 'x.y': true }], größe: 'L' }, skipped: null },
  { inputs: { city: 'Oslo' }, item: { id: 7 } },
);

test.each([
  ['{{steps.a.n}}', 3],
  ['{{ steps.a.n }}', 3],
  ['{{steps.a.n}}\n', 3],
  ['{{steps.a.rows[0].Ask Price}}', 5],
  ['{{steps.a.rows.0["x.y"]}}', true],
  ['{{steps.a.rows.length}}', 1],
  ['{{steps.a.größe}}', 'L'],
  ['{{steps.skipped.deep[2].field}}', null],
  ['{{inputs}}', { city: 'Oslo' }],
  ['{{task.startedAt}}', '2030-01-01T00:00:00.000Z'],
  ['{{item.id}} in {{inputs.city}}: {{item}}', '7 in Oslo: {"id":7}'],
  ['{"n":{{steps.a.n}}}', '{"n":3}'],
  ['Hi {{name}}, {{items}} {{task.title}} {{}}', 'Hi {{name}}, {{items}} {{task.title}} {{}}'],
])('%j resolves to %j', (text, value) => {
  expect(resolveReferences({ deep: [text] }, known)).toEqual({ deep: [value] });
});

test('a missing field is refused with the fields that there are', () => {
  expect(() => resolveReferences('{{steps.a.total}}', known)).toThrow(
    expect.objectContaining({ code: 'bad_reference', message: expect.stringContaining('n, rows, größe') }),
  );
  expect(() => resolveReferences('{{steps.a.rows[4]}}', known)).toThrow('a list of length 1');
});

test.each(['constructor', '__proto__', 'toString', 'rows.map'])('the inherited %s is out of reach', (path) => {
  expect(() => resolveReferences(`{{steps.a.${path}}}`, known)).toThrow('cannot be resolved');
});

test('a key named __proto__ stays a key', () => {
  const resolved = resolveReferences(JSON.parse('{"__proto__":{"n":"{{steps.a.n}}"}}'), known);
  expect(JSON.stringify(resolved)).toBe('{"__proto__":{"n":3}}');
});

test('a step depends once on what it requires or refers to, but not on its own result', () => {
  const step = {
    id: 'me',
    instruction: '{{steps.b}} {{steps.a}}',
    requires: ['a'],
    when: '{{steps.c.ok}}',
    assumes: ['{{steps.me.n}} > {{steps.d}}'],
  };
  expect(dependenciesOf(step)).toEqual(['a', 'b', 'c', 'd']);
  expect([mentionsItem({ x: ['{{item.id}}'] }), mentionsItem('{{items}}')]).toEqual([true, false]);
});

test('renaming reaches IDs, requirements, references and the output, and can swap two names', () => {
  const plan = (one, two) => ({
    steps: [
      { id: one, tool: 'a', args: { text: 'a {{steps.ab}}' } },
      { id: two, instruction: `Read {{steps.${one}.rows[0]["x.y"]}}`, requires: [one] },
    ],
    output: [`{{steps.${two}}}`],
  });
  expect(renameSteps(plan('a', 'b'), new Map(Object.entries({ a: 'b', b: 'a' })))).toEqual(plan('b', 'a'));
});

test('any field can be reached, and its value comes back untouched', () => {
  const key = fc.oneof(fc.string(), fc.string({ unit: 'grapheme' }), fc.constantFrom('__proto__', '}}', '007'));
  const value = fc.oneof(fc.jsonValue(), fc.constantFrom('{{steps.a}}', '$& $1'));
  fc.assert(
    fc.property(fc.array(key, { maxLength: 5 }), value, (path, leaf) => {
      const given = bindings({ a: path.reduceRight((inner, name) => ({ [name]: inner }), leaf) });
      const reference = `{{${formatPath(['steps', 'a', ...path])}}}`;
      expect(resolveReferences(reference, given)).toBe(leaf);
      expect(resolveReferences(`<${reference}>`, given)).toBe(
        `<${typeof leaf === 'string' ? leaf : JSON.stringify(leaf)}>`,
      );
    }),
    seeded,
  );
});

test('a value without references resolves to itself', () => {
  fc.assert(
    fc.property(fc.jsonValue(), (value) => {
      expect(JSON.stringify(resolveReferences(value, known))).toBe(JSON.stringify(value));
    }),
    seeded,
  );
});

test.each(['{', '{{ ', '{{item["', '{{item.a b', '{{steps.a.a'])('a megabyte of %j stays text', (unit) => {
  const text = unit.repeat(1_000_000 / unit.length);
  expect(resolveReferences(text, known) === text).toBe(true);
});
