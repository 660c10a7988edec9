import { expect, test } from 'vitest';
import { readValue } from '../../src/cli/arguments/values.js';
import { parseExactJson } from '../../src/core/numerals.js';
import { parseYaml as parseYamlFile } from '../../src/define/plans/parse-yaml.js';
import { parseJson as parseJsonFile } from '../../src/define/plans/plan-file.js';
import { evaluateCondition } from '../../src/platform/expressions/resolve.js';
import { parseFencedJson, readJson } from '../../src/platform/model/read-json.js';

const long = ['1300000000000000123', '-9007199254740993', '0.12345678901234567890123', '1e400', '1e-400'];

test.each(long)('%s keeps its digits wherever text becomes a value', (numeral) => {
  expect(parseExactJson(`{"a":[${numeral}],"b":"\\" ${numeral}"}`)).toEqual({ a: [numeral], b: `" ${numeral}` });
  expect(parseFencedJson(`\`\`\`json\n[${numeral}]\n\`\`\``)).toEqual([numeral]);
  expect(readJson(`Here: {id: ${numeral},}`)).toEqual({ ok: true, value: { id: numeral } });
  expect(readValue(numeral, { type: 'number' })).toBe(numeral);
  expect(readValue(`{"id":${numeral}}`)).toEqual({ id: numeral });
  expect(parseJsonFile(`{"id":${numeral}}`).mistake).toContain('Put it in quotes');
  expect(parseYamlFile(`id: ${numeral}`).mistake).toContain('Put it in quotes');
});

test('every number that JSON.stringify writes is read as that number', () => {
  const numbers = [0, 0.1 + 0.2, 1e20, 1e21, 2 ** 53, 2 ** 60, Number.MAX_VALUE, Number.MIN_VALUE, -1 / 3];
  expect(parseExactJson(JSON.stringify(numbers))).toEqual(numbers);
  expect(parseExactJson('[1.50000000000000000000, 0e999]')).toEqual([1.5, 0]);
  expect(parseExactJson('{1300000000000000123: 1}')).toBeUndefined();
});

test.each([
  ['{{inputs.id}} == 1300000000000000123', true],
  ['{{inputs.id}} == 1300000000000000124', false],
  ['{{inputs.id}} == 1300000000000000000', false],
  ['{{inputs.id}} < 1300000000000000124', true],
  ['{{inputs.id}} > {{inputs.short}}', true],
  ['{{inputs.n}} < 1e400', true],
  ['{{inputs.n}} > -5.00000000000000000001', true],
])('the condition %s is decided by all the digits', (when, expected) => {
  const inputs = { id: '1300000000000000123', short: '99', n: -5 };
  expect(evaluateCondition(when, { inputs, steps: new Map() })).toBe(expected);
});
