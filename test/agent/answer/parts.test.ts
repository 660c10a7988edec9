import { describe, expect, test } from 'vitest';
import { writeAnswer } from '../../../src/agent/answer/write-answer.js';
import { countTokens } from '../../../src/platform/model/tokens.js';
import { splitIntoParts } from '../../../src/runtime/prompts/read-in-parts.js';
import { runStep, tokensSent, tool } from '../react/support.js';
import { progress, recordCall, setUp } from '../support.js';

const codes = Array.from({ length: 200 }, (_, n) => `code-${n}`);
const results = codes.map((code) => ({ text: 'The shelf was counted again on Monday. '.repeat(12), code }));
/** A model that can name only the codes that it is shown. */
const namesCodes = ({ text }) => [...new Set(text.match(/code-\d+/g))].join(' ');
const each = { id: 'all', tool: 'search_orders', forEach: '{{inputs.list}}', args: { query: '{{item}}' } };
const ended = progress([[each, 'completed', results]], { needsAnswer: true, output: '{{steps.all}}' });

describe('the finalizer', () => {
  test('covers all of 200 results in recorded calls that each fit the window', async () => {
    const { task, requests, decisions } = await setUp(namesCodes);
    expect(await task.load(await writeAnswer(task, ended))).toBe(codes.join(' '));
    const calls = requests.length;
    for (const request of requests) expect(countTokens(request.text)).toBeLessThanOrEqual(8_192 * 0.65);
    await writeAnswer(task, ended);
    expect(requests).toHaveLength(calls);
    expect(await decisions()).toEqual([expect.objectContaining({ modelCalls: calls })]);
    expect((await decisions())[0].unmet).toBeUndefined();
  });

  test('stops reading parts when the budget is spent', async () => {
    const { task, requests } = await setUp(namesCodes, { record: { budgets: [{ path: '', maxTokens: 1_000 }] } });
    await expect(writeAnswer(task, ended)).rejects.toMatchObject({ code: 'max_tokens' });
    expect(requests).toHaveLength(1);
  });

  test('says what it could not read, and needs no more than one scripted reply', async () => {
    const { task, decisions } = await setUp(['All counted.']);
    expect(await writeAnswer(task, ended)).toEqual({ inline: 'All counted.' });
    expect((await decisions())[0].unmet).toEqual([{ why: expect.stringMatching(/refused to read \d+ of \d+ parts/) }]);
  });

  test('sees each small result whole, beside the call that really gave it', async () => {
    const { task, requests } = await setUp(['Done.'], { window: 128_000 });
    const small = { note: 'word '.repeat(350) };
    await recordCall(task, { stepId: 'a', tool: 'find_order', args: { id: 70 }, output: small });
    for (const query of ['y', 'x'])
      await recordCall(task, { stepId: 'all', tool: 'search_orders', args: { query }, output: `found ${query}` });
    const rows = [
      [{ id: 'a', tool: 'find_order', args: { id: 7 } }, 'completed', small],
      [each, 'completed', ['found x', 'found y']],
    ];
    await writeAnswer(task, progress(rows, { needsAnswer: true, output: '{{steps.all}}' }));
    expect(requests[0].text).toContain(`a (find_order {"id":70}): ${JSON.stringify(small)}`);
    expect(requests[0].text).toContain('all[0] (search_orders {"query":"x"}): found x');
  });
});

test.each([
  ['no tools', []],
  ['tools', [tool('look')]],
])('an instruction step with %s covers all of 200 results', async (_, tools) => {
  const request = { step: { instruction: 'Name the codes in {{steps.all}}.' } };
  const options = { agent: { tools }, config: { window: 8_192 }, request, results: { all: results } };
  const { value, requests } = await runStep(namesCodes, options);
  expect(value).toBe(codes.join(' '));
  for (const sent of requests) expect(tokensSent(sent)).toBeLessThan(8_192 * 0.65);
});

test.each([
  ['a text', codes.join(' and then ')],
  ['a list in an object', { found: { rows: codes } }],
  ['Chinese', codes.join(' 库存已经清点完毕 ')],
])('parts of %s keep to their size, and hold each word once', (_, value) => {
  const parts = [...splitIntoParts([{ label: 'all', value }], 200)];
  expect(parts.join('\n').match(/code-\d+/g)).toEqual(codes);
  for (const part of parts) expect(countTokens(part)).toBeLessThanOrEqual(200);
});
