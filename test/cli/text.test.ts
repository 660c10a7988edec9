import { execFileSync } from 'node:child_process';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { readValue } from '../../src/cli/arguments/values.js';
import { commandLine } from '../../src/cli/output/command-line.js';
import { stripControls, toJson } from '../../src/platform/terminal/text.js';

test.each([
  ['42', undefined, 42],
  ['true', undefined, true],
  ['["a", 1.50]', undefined, ['a', 1.5]],
  ['"42"', undefined, '42'],
  ['007', undefined, '007'],
  ['1.10', undefined, '1.10'],
  ['1e5', undefined, '1e5'],
  ['12345678901234567890', undefined, '12345678901234567890'],
  ['[12345678901234567890]', undefined, ['12345678901234567890']],
  ['["12345678901234567890"]', undefined, ['12345678901234567890']],
  ['1.10', { type: 'number' }, 1.1],
  ['42', { type: 'string' }, '42'],
  ['true', { enum: ['true', 'false'] }, 'true'],
  ['42', { anyOf: [{ type: 'string' }, { type: 'null' }] }, '42'],
])('the typed value %s with the schema %j loses nothing', (text, schema, value) => {
  expect(readValue(text, schema)).toEqual(value);
});

test('escapes go, and the text and its line ends stay', () => {
  expect(stripControls('\x1b]0;a title\x07\x1b[31m红\x1b[0m\ta,b\r\nc\rd\u202e')).toBe('红\ta,b\r\ncd');
});

test('JSON output holds no control character and reads back the same', () => {
  const text = fc.string({ unit: fc.constantFrom(...'\x1b\x9b\x7f\x07\r\n\u202e[]0m"\\a') });
  const property = fc.property(
    text,
    (value) => JSON.parse(stripControls(toJson(value))) === value && !stripControls(value).includes('\x1b'),
  );
  fc.assert(property, { seed: 1 });
});

test('a suggested command reaches the shell word for word', () => {
  const id = `it's $(echo x) "a" *`;
  const line = commandLine('show', id).replace('ynuo show', 'printf %s');
  expect(execFileSync('sh', ['-c', line], { encoding: 'utf8' })).toBe(id);
});
