import { describe, expect, test } from 'vitest';
import { complete } from '../../../src/platform/model/complete.js';
import { embed } from '../../../src/platform/model/embeddings.js';
import { serve } from '../../support/harness.js';
import { delta, events, hello, offer, rawServer, scripted } from './servers.js';

const saying = (content) => ({ messages: [{ role: 'user', content }] });
/** About 12,000 tokens. */
const long = 'One more word here. '.repeat(2_400);

describe("a server's count of the prompt", () => {
  async function askCounting(input, cached, request = saying(long)) {
    const usage = { prompt_tokens: input, completion_tokens: 1, prompt_tokens_details: { cached_tokens: cached } };
    const server = await rawServer((response) => response.end(events({ ...delta({ content: 'Hi' }, 'stop'), usage })));
    return complete(server.config, request);
  }

  test.each([
    ['at a window', 4_096],
    ['at a large window', 8_191],
    ['at no usual window', 3_000],
    ['mostly from the cache', 4_096, 4_000],
    ['of Chinese', 2_048, 0, saying('今天仓库里没有发生重要的事情。'.repeat(600))],
    ['of tools', 4_096, 0, { ...hello, tools: [{ ...offer('look'), description: long }] }],
  ])('shows a truncation: %s', async (_, ...count) => {
    const message = expect.stringMatching(/counted \d+ tokens.*OLLAMA_CONTEXT_LENGTH/);
    await expect(askCounting(...count)).rejects.toMatchObject({ code: 'model_truncated_prompt', message });
  });

  test.each([
    ['by another tokenizer', 9_000],
    ['left out', undefined],
    ['zero', 0],
    ['without what was cached', 2_000, 10_000],
    ['made up', 100],
  ])('shows none: %s', async (_, ...count) => expect((await askCounting(...count)).text).toBe('Hi'));

  test('fails a task whose prompt was truncated, unless a fallback reads it all', async () => {
    const small = await scripted(() => ({ text: 'Wrong.', usage: { input: 4_096, output: 2 } }));
    const large = await scripted(() => 'Right.');
    const model = (context) => ({ ...small.config, fallback: context.hasFallback ? large.config : undefined });
    const { ynuo } = await serve({ name: 'reader', model });
    const run = async (context) => (await ynuo.start({ goal: long, mode: 'direct', context })).result();
    expect(await run({})).toMatchObject({ status: 'failed', reason: { code: 'model_truncated_prompt' } });
    expect(await run({ hasFallback: true })).toMatchObject({ output: 'Right.', usage: { modelCalls: 2 } });
  });
});

describe('finish reasons', () => {
  test.each([
    ['eos', { finishReason: 'eos' }],
    ['MAX_TOKENS', { finishReason: 'length' }],
    ['sensitive', { code: 'model_refused' }],
    ['insufficient_system_resource', { code: 'model_unavailable', retries: 2 }],
    ['abort', { code: 'model_unavailable', retries: 2 }],
  ])('%s of Chat Completions', async (finishReason, expected) => {
    const { config } = await scripted(() => ({ text: 'Your refund is 12', finishReason }));
    for (const onText of [undefined, () => {}])
      expect(await complete(config, { ...hello, onText }).catch((error) => error)).toMatchObject(expected);
  });

  test.each([
    { status: 'cancelled' },
    { status: 'in_progress' },
    { status: 'incomplete', incomplete_details: { reason: 'new' } },
  ])('%j of the Responses API is no success', async (ending) => {
    const output = [{ type: 'message', content: [{ text: 'Your refund is 12' }] }];
    const { config } = await rawServer((response) => response.end(JSON.stringify({ ...ending, output })));
    await expect(complete({ ...config, api: 'responses' }, hello)).rejects.toThrow('unknown reason');
  });
});

describe('usage', () => {
  const words = 'word '.repeat(300);
  const priced = ({ config }, more) => ({
    name: 'writer',
    model: { ...config, prices: { input: 1, output: 1 }, ...more },
  });

  test.each([
    ['chat', delta({ content: words })],
    ['responses', { type: 'response.output_text.delta', delta: words }],
  ])('counts a stream of the %s API that is stopped', async (api, piece) => {
    const server = await rawServer((response) => void response.write(events(piece)));
    const { ynuo } = await serve(priced(server, { api }));
    const task = await ynuo.start({ goal: 'Write a lot', mode: 'direct' });
    for await (const { type } of task.stream()) if (type === 'text') break;
    await task.abort();
    const { usage } = await task.result();
    expect(usage.modelCalls).toBe(1);
    expect(usage.outputTokens).toBeGreaterThanOrEqual(300);
    expect(Math.min(usage.inputTokens, usage.cost)).toBeGreaterThan(0);
  });

  test('counts a stream that broke off, and not a request that was refused', async () => {
    const server = await rawServer((response, _, index) => {
      if (index === 0) response.writeHead(500, { 'retry-after-ms': '1' }).end('{}');
      else response.end(events(delta({ content: words }, index === 1 ? null : 'stop')));
    });
    const { ynuo } = await serve(priced(server));
    const { status, usage } = await (await ynuo.start({ goal: 'Write a lot', mode: 'direct' })).result();
    expect([status, server.requests.length, usage.modelCalls]).toEqual(['done', 3, 2]);
    expect(usage.outputTokens).toBeGreaterThanOrEqual(600);
  });
});

test('half a surrogate pair is mended wherever a request holds it, and whole ones and backslashes are kept', async () => {
  const half = '\ud83d';
  const server = await rawServer((response, { body }) =>
    response.end(body.input ? '{"data":[{"embedding":[1]}]}' : events(delta({ content: 'Hi' }, 'stop'))),
  );
  const args = String.raw`{"half":"\ude00","whole":"\ud83d\ude00","code":"\\ud83d"}`;
  await complete(server.config, {
    messages: [
      { role: 'user', content: `${half} 😀` },
      { role: 'assistant', content: '', toolCalls: [{ id: 'c', name: 'look', arguments: args }] },
      { role: 'tool', callId: 'c', content: half },
    ],
    tools: [offer('look', { type: 'object', properties: { at: { type: 'string', description: half } } })],
  });
  await embed(server.config, [half]);
  const [{ messages }, { input }] = server.requests.map(({ body }) => body);
  expect([messages[0].content, messages[2].content, ...input]).toEqual(['\ufffd 😀', '\ufffd', '\ufffd']);
  expect(JSON.parse(messages[1].tool_calls[0].function.arguments)).toEqual({
    half: '\ufffd',
    whole: '😀',
    code: '\\ud83d',
  });
  expect(JSON.stringify(server.requests[0].body.tools)).toContain('\ufffd');
});
