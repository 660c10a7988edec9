import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { writeAnswer } from '../../../src/agent/answer/write-answer.js';
import { unsupportedClaims } from '../../../src/agent/observer/claims.js';
import { observe } from '../../../src/agent/observer/observe.js';
import { countTokens, shortenToTokens } from '../../../src/platform/model/tokens.js';
import { progress, recordCall, setUp } from '../support.js';

const step = (id) => ({ id, tool: 'search_orders', args: { query: id } });
const ended = (result, more = {}) => progress([[step('a'), 'completed', result]], { needsAnswer: false, ...more });

describe('the answer', () => {
  const output = z.object({ total: z.number() });

  test.each([
    [{}, { total: 1 }, {}, { total: 1 }],
    [{}, { total: 1 }, { output: 'Total: {{steps.a.total}}' }, 'Total: 1'],
    [{ output }, '```json\n{"total": 1}\n```', {}, { total: 1 }],
  ])('is the output itself where that will do (%#)', async (agent, result, more, expected) => {
    const { task } = await setUp([], { agent });
    expect(await writeAnswer(task, ended(result, more))).toEqual({ inline: expected });
  });

  test('fails by name without a model, where the output does not fit or resolve', async () => {
    const { task } = await setUp(undefined, { agent: { output } });
    await expect(writeAnswer(task, ended('twelve'))).rejects.toMatchObject({ code: 'invalid_output' });
    await expect(writeAnswer(task, ended({}, { output: '{{steps.a.sum}}' }))).rejects.toMatchObject({
      code: 'bad_reference',
    });
  });

  test('is written to fit the schema, whatever its root', async () => {
    const { task, requests } = await setUp([['x'], [1, 2]], { agent: { output: z.array(z.number()) } });
    expect(await writeAnswer(task, ended('one and two'))).toEqual({ inline: [1, 2] });
    expect(requests[0].schemaName).toBe('answer');
  });

  test("is streamed in the goal's language, by a model that knows what failed", async () => {
    const { task, requests } = await setUp(['订单共 120 元，但邮件没有发出。'], {
      record: { goal: '查询订单并发邮件' },
    });
    const heard = [];
    task.runtime.onAnswerText = ({ text }) => heard.push(text);
    const rows = [
      [step('mail'), 'failed'],
      [step('a'), 'completed', { total: 120 }],
    ];
    const { inline } = await writeAnswer(task, progress(rows, { needsAnswer: true }));
    expect(heard.join('')).toBe(inline);
    expect(requests[0].text).toMatch(/Chinese.*120.*mail broke/s);
  });

  test("survives a model's wrong output reference", async () => {
    const { task, requests } = await setUp(['It is 120.']);
    await writeAnswer(task, ended({ total: 120 }, { output: '{{steps.a.sum}}', needsAnswer: true }));
    expect(requests[0].text).toContain('"total":120');
  });

  test('is written again from the evidence and the findings', async () => {
    const { task, requests } = await setUp(['It is 120.']);
    await recordCall(task, { tool: 'find_order', args: { id: 7 }, output: { total: 120 } });
    const redo = { answer: { inline: 'It is 999.' }, findings: ['999 is unsupported'] };
    expect(await writeAnswer(task, ended('It is 999.', { redo }))).toEqual({ inline: 'It is 120.' });
    expect(requests[0].text).toMatch(/"total":120.*It is 999.*999 is unsupported/s);
  });
});

describe('the observer', () => {
  const check = (task, result, more = {}) =>
    observe(task, { position: 'o', value: { inline: result }, path: '', answers: [], ...more });

  test.each([
    ['It costs $1,200.50, up 12%.', [{ price: 1200.5, rise: 0.12 }], {}],
    ['价格是１，２００元，增长１２％', ['1200, 12 percent'], {}],
    ['1. Apples\n2) Pears [3]\n4、梨', [], {}],
    ['There are 200.', ['100,200'], {}],
    ['It costs 1,200.', [[1, 200]], { figures: ['1,200'] }],
    ['共有35个', ['共有53个'], { figures: ['35'] }],
    ['Order 12345678901234567891', ['12345678901234567892'], { figures: ['12345678901234567891'] }],
    ['She said “It works, mostly.”', [{ text: '"it works\nmostly"' }], {}],
    ['他说「产品质量非常好」', ['他说产品质量一般'], { quotations: ['产品质量非常好'] }],
    [
      'See [a](https://a.test/x/) and https://a.test/p9.',
      ['https://a.test/x https://a.test/p99'],
      { links: ['https://a.test/p9'] },
    ],
  ])('rules point out only what no source has: %s', (result, sources, expected) => {
    expect(unsupportedClaims(result, sources)).toEqual({ figures: [], quotations: [], links: [], ...expected });
  });

  test('sees the passage that bears on a false figure, among far more evidence than fits', async () => {
    const { task, requests } = await setUp([{ verdict: 'fail', findings: ['Zephyr costs 49.'] }], {
      agent: { observer: { instructions: 'Prices must be exact.' } },
    });
    const filler = 'Another product costs little and has many features. '.repeat(2_000);
    await recordCall(task, { tool: 'read', args: {}, output: `${filler}Zephyr costs 49 a month. ${filler}` });
    await recordCall(task, { tool: 'read', args: {}, output: 'Zephyr costs 94', state: 'failed' });
    expect(await check(task, 'Zephyr costs 94 a month.')).toEqual({ findings: ['Zephyr costs 49.'] });
    expect(requests[0].text).toMatch(/49 a month.*"figures":\["94"\].*Prices must be exact/s);
    expect(countTokens(requests[0].text)).toBeLessThanOrEqual(8_192 * 0.65);
  });

  test("checks a work order against that order and its own calls, and not the controller's", async () => {
    const { task, requests } = await setUp([{ verdict: 'pass', findings: ['None'] }]);
    await recordCall(task, { tool: 'read', args: {}, output: 'own evidence', path: 'a/' });
    await recordCall(task, { tool: 'read', args: {}, output: 'other evidence', path: 'b/' });
    const order = await task.store.artifacts.put(task.record.root, {
      goal: 'Count the pears',
      writesDone: [],
      findings: [],
    });
    expect(await check(task, 'Some', { path: 'a/', order })).toEqual({ findings: [] });
    expect(requests[0].text).toMatch(/Count the pears.*own evidence/s);
    expect(requests[0].text).not.toMatch(/other evidence|Settle order/);
  });

  test('never passes by default', async () => {
    const failing = await setUp([{ verdict: 'fail', reason: 'It misses the point.' }]);
    expect(await check(failing.task, 'Hi')).toEqual({ findings: ['It misses the point.'] });
    await expect(check((await setUp(() => ({}))).task, 'Hi')).rejects.toMatchObject({ code: 'unusable_reply' });
    await expect(check((await setUp(() => ({ status: 401 }))).task, 'Hi')).rejects.toMatchObject({
      code: 'model_auth',
    });
  });
});

test('a summary keeps to its tokens and to whole characters', () => {
  const value = fc.oneof(fc.jsonValue({ depthSize: 'large' }), fc.string({ unit: 'grapheme', size: 'large' }));
  fc.assert(
    fc.property(value, fc.integer({ min: 10, max: 300 }), (json, tokens) => {
      const summary = shortenToTokens(json, tokens);
      expect(countTokens(summary)).toBeLessThanOrEqual(tokens);
      expect(summary.isWellFormed()).toBe(true);
    }),
    { seed: 1, numRuns: 100 },
  );
});

test('a summary keeps the small fields beside a large one', () => {
  expect(shortenToTokens({ body: 'word '.repeat(1_000_000), status: 404 }, 100)).toMatch(/left out.*"status":404/);
});
