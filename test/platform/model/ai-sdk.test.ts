import { createAnthropic } from '@ai-sdk/anthropic';
import { createGoogleGenerativeAI } from '@ai-sdk/google';
import { Agent } from 'undici';
import { describe, expect, inject, onTestFinished, test } from 'vitest';
import { z } from 'zod';
import { complete } from '../../../src/platform/model/complete.js';
import {
  checkEmbeddingModel,
  checkModelOption,
  resolveEmbeddingModel,
  resolveModel,
} from '../../../src/platform/model/config.js';
import { embed } from '../../../src/platform/model/embeddings.js';
import { anthropicError, claude, gemini, googleError, signature } from './providers.js';
import { answered, completion, events, hello, offer, rawServer } from './servers.js';

const ask = (spec, request) => complete(resolveModel(spec, 'executor', {}), request);
const thinking = { anthropic: { thinking: { type: 'enabled', budgetTokens: 1_024 } } };
const tools = [offer('look', { type: 'object', properties: { at: { type: 'string' } } })];
const calls = [
  { name: 'look', args: { at: 'left' } },
  { name: 'look', args: { at: 'right' } },
];
const schemaOf = (schema) => ({ name: 'verdict', schema: z.toJSONSchema(schema) });

describe.each([false, true])('streamed: %s', (isStreamed) => {
  const onText = isStreamed ? () => {} : undefined;

  test("Claude's signed reasoning goes back unchanged and first, and its cached tokens count as input", async () => {
    const server = await claude(() => ({ thinking: 'Both ways, then.', text: 'Looking.', calls }));
    const model = { provider: server.model, providerOptions: thinking, temperature: 0 };
    const reply = await ask(model, { ...hello, tools, onText });
    expect(reply).toMatchObject({
      text: 'Looking.',
      finishReason: 'tool_calls',
      usage: { input: 3_500, output: 50 },
      cache: { read: 3_000, written: 400 },
      warnings: { ignored: expect.stringContaining('temperature') },
    });
    await ask(model, { ...answered(reply), tools, onText });
    expect(server.refused).toEqual([]);
    expect(server.requests[1].body.messages[1].content).toEqual([
      { type: 'thinking', thinking: 'Both ways, then.', signature },
      { type: 'text', text: 'Looking.' },
      ...calls.map(({ name, args }, at) => ({ type: 'tool_use', id: `toolu_0_${at}`, name, input: args })),
    ]);
  });

  test("Gemini's signature goes back on its own call, and its thinking counts as output", async () => {
    const server = await gemini(() => ({ calls }));
    const reply = await ask(server.model, { ...hello, tools, onText });
    expect(reply).toMatchObject({ usage: { input: 3_000, output: 50 }, cache: { read: 2_000 } });
    await ask(server.model, { ...answered(reply), tools, onText });
    expect(server.refused).toEqual([]);
    expect(server.requests[1].body.contents[1].parts.map((part) => part.thoughtSignature)).toEqual([
      signature,
      undefined,
    ]);
  });
});

describe.each([
  ['Claude', claude, 'max_tokens', 'refusal'],
  ['Gemini', gemini, 'MAX_TOKENS', 'SAFETY'],
])('%s', (_, serve, cutOff, declined) => {
  test('an untidy conversation of another model is not refused, with tools or without', async () => {
    const server = await serve(() => 'Fine.');
    const id = 'functions.7zip/list:0';
    const messages = [
      { role: 'system', content: 'Be brief.' },
      { role: 'user', content: ' ' },
      {
        role: 'assistant',
        content: '\n',
        toolCalls: [{ id, name: '7zip/list', arguments: '{"cut' }],
        provider: {
          ai_sdk_parts: [{ type: 'reasoning', text: 'Hm', providerOptions: { anthropic: { signature: 'x' } } }],
        },
        model: 'another',
      },
      { role: 'tool', callId: id, content: '' },
      { role: 'system', content: 'Hurry.' },
      { role: 'assistant', content: '' },
    ];
    const input = z.object({ to: z.email(), level: z.literal([1, 'high']), next: z.lazy(() => input).optional() });
    for (const offered of [[offer('7zip/list', z.toJSONSchema(input))], undefined]) {
      for (const providerOptions of [thinking, undefined]) {
        expect((await ask({ provider: server.model, providerOptions }, { messages, tools: offered })).text).toBe(
          'Fine.',
        );
      }
    }
    expect(server.refused).toEqual([]);
  });

  test('a schema is enforced where the provider can, and is otherwise in the prompt', async () => {
    const server = await serve(() => '{}');
    const tree = z.object({ branches: z.array(z.lazy(() => tree)) });
    const schemas = [z.object({ rows: z.array(z.int().max(5)).max(100) }), z.object({ any: z.looseObject({}) }), tree];
    for (const schema of schemas) await ask(server.model, { ...hello, schema: schemaOf(schema) });
    expect(server.refused).toEqual([]);
    const bodies = server.requests.map(({ body }) => JSON.stringify(body));
    expect(bodies.map((body) => body.includes('Reply with JSON alone'))).toEqual([false, true, true]);
    expect(bodies[0]).toContain('maxItems: 100');
  });

  test('a reply that is cut off, declined or broken off is not taken for a whole one', async () => {
    const replies = [{ stop: cutOff }, { stop: declined }, { cut: true }];
    const server = await serve((_request, index) => ({ text: 'Half an', ...replies[index] }));
    const request = { ...hello, onText() {} };
    expect((await ask(server.model, request)).finishReason).toBe('length');
    await expect(ask(server.model, request)).rejects.toMatchObject({ code: 'model_refused', retries: 0 });
    await expect(ask(server.model, request)).rejects.toMatchObject({ code: 'model_unavailable', retries: 6 });
  });

  test.each([undefined, () => {}])('an unknown finish reason is retried, and its reply is billed', async (onText) => {
    const server = await serve(() => ({ text: 'Your refund is 12', stop: 'OTHER' }));
    const billed = [];
    const asked = ask(server.model, { ...hello, onText, onUnused: ({ usage }) => billed.push(usage.output) });
    await expect(asked).rejects.toMatchObject({ code: 'model_unavailable', retries: 2 });
    expect(billed).toEqual([50]);
  });

  test('a stream that broke off is billed for what it had written', async () => {
    const server = await serve(() => ({ text: 'word '.repeat(300), cut: true }));
    const billed = [];
    const asked = ask(server.model, { ...hello, onText() {}, onUnused: ({ usage }) => billed.push(usage.output) });
    await expect(asked).rejects.toThrow('ended early');
    expect(billed).toHaveLength(1);
    expect(billed[0]).toBeGreaterThanOrEqual(300);
  });

  test('half a surrogate pair is not sent', async () => {
    const server = await serve(() => 'Fine.');
    const message = {
      role: 'assistant',
      content: 'a\ud83d',
      toolCalls: [{ id: 'c', name: 'look', arguments: '{"at":"\\ud83d"}' }],
    };
    await ask(server.model, { ...answered({ message }), tools });
    expect(JSON.stringify(server.requests[0].body).match(/\\ud83d|\ufffd/g)).toEqual(['\ufffd', '\ufffd']);
  });
});

test('the stable start of a growing conversation has at most three cache marks, and a lone question one', async () => {
  const server = await claude(() => ({ calls }));
  const messages = [{ role: 'system', content: 'Be brief.' }, ...hello.messages];
  await ask(server.model, { messages });
  await ask({ provider: server.model, cache: false }, { messages, tools });
  for (let turn = 0; turn < 4; turn += 1) {
    messages.push(...answered(await ask(server.model, { messages, tools })).messages.slice(1));
  }
  const marksOf = ({ body }) => JSON.stringify(body).split('"cache_control"').length - 1;
  expect(server.requests.map(marksOf)).toEqual([1, 0, 2, 3, 3, 3]);
  const { system, messages: sent } = server.requests.at(-1).body;
  for (const block of [system[0], sent.at(-1).content.at(-1)])
    expect(block.cache_control).toEqual({ type: 'ephemeral' });
});

test('reasoning that Claude no longer takes is left out of that conversation alone', async () => {
  const bound = anthropicError(
    'Invalid `signature` in `thinking` block. The block is bound to a different conversation.',
  );
  const server = await claude((_, index) => (index === 1 ? { status: 400, body: bound } : { thinking: 'Hm.', calls }));
  const next = { ...answered(await ask(server.model, { ...hello, tools })), tools };
  await ask(server.model, next);
  await ask(server.model, next);
  expect(server.requests.map(({ body }) => JSON.stringify(body).includes(signature))).toEqual([
    false,
    true,
    false,
    true,
  ]);
});

test.each([
  [
    claude,
    529,
    anthropicError('Overloaded', 'overloaded_error'),
    { code: 'model_unavailable', retries: 10, retryAfter: 7_000 },
  ],
  [claude, 401, anthropicError('invalid x-api-key', 'authentication_error'), { code: 'model_auth', retries: 0 }],
  [claude, 400, anthropicError('prompt is too long: 210000 tokens > 200000 maximum'), { code: 'context_too_long' }],
  [claude, 400, anthropicError('Your credit balance is too low'), { code: 'model_quota' }],
  [claude, 400, anthropicError('You have reached your specified API usage limits.'), { code: 'model_quota' }],
  [claude, 400, anthropicError('You have reached your specified workspace API usage limits.'), { code: 'model_quota' }],
  [
    claude,
    429,
    {
      error: { type: 'rate_limit_error', message: 'Paused.', details: { error_code: 'enforced_spend_limit_reached' } },
    },
    { code: 'model_quota', retries: 0 },
  ],
  [
    gemini,
    429,
    googleError('Quota exceeded', { details: [{ retryDelay: '37s' }] }),
    { retries: 10, retryAfter: 37_000 },
  ],
])('failure %# is told apart after one request', async (serve, status, body, failure) => {
  const server = await serve(() => ({ status, body, headers: status === 529 ? { 'retry-after': '7' } : {} }));
  await expect(ask(server.model, hello)).rejects.toMatchObject({
    ...failure,
    message: expect.stringContaining(body.error.message),
  });
  expect(server.requests).toHaveLength(1);
});

describe('specifications', () => {
  const modelOf = (specificationVersion, provider, result) => {
    const asked = [];
    const doGenerate = async (options) => {
      asked.push(options);
      return { content: [{ type: 'text', text: 'Hi' }], ...(await result) };
    };
    return { specificationVersion, provider, modelId: 'any', doGenerate, doStream() {}, asked };
  };
  const flat = {
    finishReason: 'stop',
    usage: { inputTokens: 50, outputTokens: 5, cachedInputTokens: 40, reasoningTokens: 2 },
  };
  const nested = {
    finishReason: { unified: 'stop' },
    usage: { inputTokens: { total: 50, cacheRead: 40 }, outputTokens: { total: 5 } },
  };

  test.each([
    ['v2', 'openai.chat', flat, { input: 50, output: 5 }, 'AAAA'],
    ['v2', 'anthropic.messages', flat, { input: 90, output: 5 }, 'AAAA'],
    ['v2', 'google.generative-ai', flat, { input: 50, output: 7 }, 'AAAA'],
    ['v2', 'xai.chat', { ...flat, usage: { ...flat.usage, totalTokens: 57 } }, { input: 50, output: 7 }, 'AAAA'],
    [
      'v3',
      'compatible.chat',
      { ...nested, usage: { ...nested.usage, raw: { total_tokens: 57 } } },
      { input: 50, output: 7 },
      'AAAA',
    ],
    ['v3', 'any', nested, { input: 50, output: 5 }, 'AAAA'],
    ['v4', 'any', nested, { input: 50, output: 5 }, { type: 'data', data: 'AAAA' }],
  ])('%s of %s gets files and gives usage in its own form', async (version, provider, result, usage, data) => {
    const model = modelOf(version, provider, result);
    const files = [{ id: 'file1', tokens: 1, content: { mediaType: 'image/png', data: 'AAAA' } }];
    const reply = await ask(model, { messages: [{ role: 'user', content: '', files }] });
    expect(reply).toMatchObject({ text: 'Hi', finishReason: 'stop', usage, cache: { read: 40 } });
    expect(model.asked[0].prompt[0].content[1]).toEqual({ type: 'file', mediaType: 'image/png', data });
  });

  test.each([{ unified: 'interrupted' }, { unified: 'other' }, { unified: 'brand-new' }, 'unknown', undefined])(
    'the finish reason %j is no success',
    async (finishReason) => {
      const asked = ask(modelOf('v4', 'any', { finishReason }), hello);
      await expect(asked).rejects.toMatchObject({ code: 'model_unavailable', retries: 2 });
    },
  );

  test('an error inside a stream is judged by its status', async () => {
    const stream = [{ type: 'error', error: { message: 'No such option', statusCode: 400 } }];
    const model = { ...modelOf('v4', 'any'), doStream: async () => ({ stream }) };
    await expect(ask(model, { ...hello, onText() {} })).rejects.toMatchObject({ code: 'model_refused', retries: 0 });
  });

  test.each([
    ['openai.responses', 'gpt-5.6', undefined, true],
    ['openai.chat', 'gpt-5.5', undefined, false],
    ['azure.responses', 'gpt-5.6', undefined, false],
    ['azure.responses', 'gpt-5.6', true, true],
  ])('%s of %s, with cache %s, gets a breakpoint: %s', async (name, modelId, cache, isMarked) => {
    const provider = { ...modelOf('v3', name, nested), modelId };
    await ask(
      { provider, name: modelId + name + cache, cache },
      { messages: [{ role: 'system', content: 'Be brief.' }, ...hello.messages] },
    );
    const mark = provider.asked[0].prompt[0].providerOptions?.[name.split('.')[0]];
    expect(mark).toEqual(isMarked ? { promptCacheBreakpoint: { mode: 'explicit' } } : undefined);
  });

  test('the timeout holds for a model that ignores its signal', async () => {
    const provider = modelOf('v3', 'any', new Promise(() => {}));
    await expect(ask({ provider, timeout: 20 }, hello)).rejects.toThrow('timed out');
    expect(provider.asked[0].abortSignal.aborted).toBe(true);
  });

  const model = modelOf('v3', 'any');
  test.each([
    [modelOf('v1', 'any'), /specification v1.*v2, v3, v4/],
    [{ provider: 'anthropic', name: 'claude' }, /model\.provider: expected an AI SDK language model/],
    [{ provider: model, apiKey: 'key' }, /"apiKey".*The provider itself takes/],
    [{ provider: model, fallback: 'smaller' }, /fallback: a bare name has no server/],
    [Object.assign(() => model, { languageModel() {} }), /Call it with a model's name/],
  ])('bad setting %# is refused', (option, message) => expect(() => checkModelOption(option)).toThrow(message));

  test('a language model is refused as an embedding model', () =>
    expect(() => checkEmbeddingModel(model)).toThrow('expected an AI SDK embedding model'));
});

test("Google's embeddings come in order, at unit length", async () => {
  const server = await gemini(({ body }) => ({
    embeddings: (body.requests ?? [body]).map(({ content }) => ({ values: [3 * Number(content.parts[0].text), 4] })),
  }));
  const texts = Array.from({ length: 129 }, (_, index) => String(index % 2));
  expect(await embed(resolveEmbeddingModel(server.embedding), texts)).toEqual(
    texts.map((text) => (text === '1' ? Float32Array.of(0.6, 0.8) : Float32Array.of(0, 1))),
  );
});

test.each(['HEADERS', 'BODY'])("undici's %s timeout ends other requests, and none of a model", async (stage) => {
  const dispatcher = new Agent({ [`${stage.toLowerCase()}Timeout`]: 1 });
  onTestFinished(() => dispatcher.destroy());
  const impatient = (url, init) => fetch(url, { ...init, dispatcher });
  const answer = { candidates: [{ content: { parts: [{ text: 'Hi there' }] }, finishReason: 'STOP' }] };
  const bodies = {
    completions: completion,
    generateContent: JSON.stringify(answer),
    sse: events(answer),
    embedContent: JSON.stringify({ embedding: { values: [1] } }),
  };
  const held = [];
  const { config } = await rawServer((response, { url }) => {
    if (stage === 'BODY') response.write('\n');
    held.push(() => response.end(bodies[/\w+$/.exec(url)[0]]));
  });
  const google = createGoogleGenerativeAI({ baseURL: config.baseURL, apiKey: 'test-key', fetch: impatient });
  const replies = Promise.allSettled([
    ask({ ...config, fetch: impatient }, hello),
    ask(google('gemini-3-flash-preview'), hello),
    ask(google('gemini-3-flash-preview'), { ...hello, onText() {} }),
    embed(resolveEmbeddingModel(google.embedding('gemini-embedding-001')), ['a']),
  ]);
  await expect.poll(() => held.length, { timeout: 60_000 }).toBe(4);
  // This one starts last, so the others have been silent for longer when it fails.
  const other = impatient(config.baseURL, { method: 'POST', body: '{}' }).then((response) => response.text());
  await expect(other).rejects.toMatchObject({ cause: { code: `UND_ERR_${stage}_TIMEOUT` } });
  for (const release of held) release();
  expect(await replies).toMatchObject(Array(4).fill({ status: 'fulfilled' }));
});

// Only the providers of AI SDK 7 give such an error its status.
test.runIf(inject('aiSdk') === 7)('a bad request that Claude reports inside a stream is not retried', async () => {
  const start = { type: 'message_start', message: { usage: { input_tokens: 1 } } };
  const server = await rawServer((response) => response.end(events(start, anthropicError('No such option'))));
  const model = createAnthropic({ baseURL: server.config.baseURL, apiKey: 'test-key' })('claude-sonnet-4-5');
  await expect(ask(model, { ...hello, onText() {} })).rejects.toMatchObject({ code: 'model_refused', retries: 0 });
});
