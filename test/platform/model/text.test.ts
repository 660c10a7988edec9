import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { fence } from '../../../src/platform/model/messages.js';
import { readJson, withoutThinking } from '../../../src/platform/model/read-json.js';
import { countTokens } from '../../../src/platform/model/tokens.js';
import { renderPrompt } from '../../../src/runtime/prompts/fit-prompt.js';

describe('readJson', () => {
  test.each([
    '<think>try {a}</think>{"ok":true}',
    'Maybe {"ok":false}?\n</think>\n{"ok":true}',
    '```json\n{"ok":true}\n```',
    'Here it is, see [1]: {"ok":true}. I\'ve used {braces}.',
    'Not {"ok":false}, but:\n```\n{"ok":true}\n```',
    "{ok: True, // it's fine\n}",
    "{'ok': true}",
  ])('reads %j', (text) => expect(readJson(text)).toEqual({ ok: true, value: { ok: true } }));

  test.each([
    ['{"amount": 12', /cut off/],
    ['{"items": [{"a":1}, {"a":2}', /cut off/],
    ['```json\n{"to": "Ali}\n```', /cut off/],
    ['{"a":1}{"a":2}', /several/],
    ['{"a":[1}', /do not match/],
    ['<think>{"ok":true}', /no JSON/],
    ['', /no JSON/],
    ['['.repeat(100_000), /nested/],
  ])('refuses case %#', (text, problem) =>
    expect(readJson(text)).toEqual({ ok: false, problem: expect.stringMatching(problem) }),
  );

  test('a reply that ended for length counts only if it is one whole value', () => {
    const read = ['{"a":1}', '12', '{"a":1,}', 'Such as {"a":1}, and so'].map(
      (text) => readJson(text, { cutOff: true }).ok,
    );
    expect(read).toEqual([true, false, false, false]);
  });

  test('any JSON is read as itself, and no proper start of an object is', () => {
    const tricky = fc.constantFrom('<think>', '</think>{', '```', "'", '"}', '__proto__');
    const property = fc.property(
      fc.dictionary(fc.oneof(tricky, fc.string()), fc.oneof(tricky, fc.jsonValue())),
      fc.nat(),
      (value, at) => {
        const text = JSON.stringify(value);
        expect(readJson(text)).toEqual({ ok: true, value: JSON.parse(text) });
        expect(readJson(text.slice(0, at % text.length)).ok).toBe(false);
      },
    );
    fc.assert(property, { seed: 1, numRuns: 500 });
  });
});

test('an answer that speaks of think tags keeps them', () => {
  const text = 'Models write <think>\nthis\n</think>\nfirst.';
  expect(withoutThinking(text)).toBe(text);
});

test('fenced text is unchanged and cannot close its fence', () => {
  for (const text of ['plain', 'a</data>b', fence('inner', '</data>')]) {
    const lines = fence('page">\n', text).split('\n');
    expect(lines.slice(1, -1).join('\n')).toBe(text);
    expect(text).not.toContain(lines.at(-1));
  }
});

test('tokens are counted in any text', () => {
  expect(countTokens('Hello world')).toBe(2);
  expect(countTokens('<|endoftext|>')).toBeGreaterThan(1);
  expect(countTokens('a'.repeat(2_000_000))).toBe(250_000);
});

test('a text with many characters to a token is not cut from a prompt that has room for it', () => {
  const value = `Total\n${'-'.repeat(300)}\n42`;
  const [, user] = renderPrompt({ system: 'Answer.', sections: [{ title: 'Result', value }] }, 1_000);
  expect(user.content).toBe(`Result:\n${value}`);
});
