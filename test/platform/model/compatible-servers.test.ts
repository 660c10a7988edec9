// Each server here behaves as its maker's documents, or its users' reports, say.
import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { complete } from '../../../src/platform/model/complete.js';
import { withFallbacks } from '../../../src/platform/model/config.js';
import { embed } from '../../../src/platform/model/embeddings.js';
import { askModel } from '../../../src/runtime/models/ask-model.js';
import { taskContextFor } from '../../support/task-context.js';
import { answered, completion, events, hello, offer, rawServer, refusal, scripted } from './servers.js';

const tools = [offer('look')];
const schemaOf = (schema) => ({ name: 'verdict', schema: z.toJSONSchema(schema) });
const failureOf = async (reply) => complete((await scripted(() => reply)).config, hello).catch((error) => error);
const askAt = (task, position, request) => askModel(task, { role: 'executor', position, purpose: 'turn' }, request);

describe('the Responses API', () => {
  const message = (phase, text) => ({ type: 'message', phase, content: [{ type: 'output_text', text }] });
  const whole = (...output) => ({ status: 'completed', output });

  test('reasoning_effort is sent as reasoning.effort', async () => {
    const server = await rawServer((response, { body }) =>
      response.writeHead(body.reasoning_effort ? 400 : 200).end(JSON.stringify(whole(message(null, 'Hi')))),
    );
    const body = { reasoning_effort: 'low', reasoning: { summary: 'auto' }, verbosity: 'low' };
    await complete({ ...server.config, api: 'responses', body }, { ...hello, schema: schemaOf(z.object({})) });
    expect(server.requests[0].body).toMatchObject({
      reasoning: { effort: 'low', summary: 'auto' },
      text: { verbosity: 'low', format: { type: 'json_schema' } },
    });
  });

  test('commentary is neither streamed nor part of the answer, and each phase goes back', async () => {
    const items = [message('commentary', 'Let me see.'), message('final_answer', 'Four.')];
    const stream = items.flatMap((item) => [
      { type: 'response.output_item.added', item: { ...item, content: [] } },
      { type: 'response.output_text.delta', delta: item.content[0].text },
    ]);
    const server = await rawServer((response) =>
      response.end(events(...stream, { type: 'response.completed', response: whole(...items) })),
    );
    const config = { ...server.config, api: 'responses' };
    const heard = [];
    const reply = await complete(config, { ...hello, onText: (text) => heard.push(text) });
    expect([reply.text, heard]).toEqual(['Four.', ['Four.']]);
    await complete(config, { messages: [...hello.messages, reply.message, ...hello.messages] });
    expect(server.requests[1].body.input.slice(1, 3)).toEqual([
      { role: 'assistant', phase: 'commentary', content: 'Let me see.' },
      { role: 'assistant', phase: 'final_answer', content: 'Four.' },
    ]);
  });

  test('its cached tokens are counted', async () => {
    const usage = {
      input_tokens: 90,
      output_tokens: 1,
      input_tokens_details: { cached_tokens: 60, cache_write_tokens: 20 },
    };
    const server = await rawServer((response) => response.end(JSON.stringify({ ...whole(), usage })));
    expect((await complete({ ...server.config, api: 'responses' }, hello)).cache).toEqual({ read: 60, written: 20 });
  });
});

describe('schemas', () => {
  const rows = z.array(z.int().min(1)).min(2).max(100);

  test.each([z.object({ rows }), z.object({ rows, any: z.unknown() })])(
    'bounds are sent in words (%#)',
    async (schema) => {
      const model = await scripted(['{}']);
      await complete(model.config, { ...hello, schema: schemaOf(schema) });
      expect(model.requests[0].body.response_format.json_schema.schema.properties.rows).toEqual({
        type: 'array',
        description: '(minItems: 2, maxItems: 100)',
        items: { type: 'integer', description: '(minimum: 1)' },
      });
    },
  );

  test('Claude is not asked to enforce a schema with more than 16 unions', async () => {
    const model = await scripted(() => '{}');
    for (const length of [16, 17]) {
      const fields = Array.from({ length }, (_, at) => [`field${at}`, z.string().optional()]);
      const schema = schemaOf(z.object(Object.fromEntries(fields)));
      await complete({ ...model.config, name: 'claude-sonnet-4-6' }, { ...hello, schema });
    }
    expect(model.requests.map(({ body }) => body.response_format?.type)).toEqual(['json_schema', undefined]);
  });

  test('an unexplained 400 loosens the format step by step, and is a failure once there is none', async () => {
    const model = await scripted(() => refusal(400, 'Request contains an invalid argument.'));
    const asked = complete(model.config, { ...hello, schema: schemaOf(z.object({ rows })) });
    await expect(asked).rejects.toMatchObject({ code: 'model_refused' });
    expect(model.requests.map(({ body }) => body.response_format?.type)).toEqual([
      'json_schema',
      'json_object',
      undefined,
    ]);
  });
});

describe('failures', () => {
  test("OpenRouter's failure shows the provider's cause beside its own message", async () => {
    const raw = JSON.stringify({ error: { message: 'top_k is out of range' } });
    const failure = await failureOf(refusal(400, 'Provider returned error', { metadata: { raw } }));
    expect(failure.message).toContain('Provider returned error: top_k is out of range');
  });

  test("OpenRouter's 403 is a refusal of the input, whatever that input says", async () => {
    const metadata = { reasons: ['violence'], flagged_input: 'my credit balance' };
    const failure = await failureOf(refusal(403, 'Your input was flagged', { metadata }));
    expect(failure).toMatchObject({ code: 'model_refused', message: expect.stringMatching(/refused.*violence/) });
    expect(failure.message).not.toMatch(/key|credit/i);
  });

  const quota = { code: 'insufficient_quota' };
  test.each([
    [
      refusal(429, 'Quota exceeded, see https://help.aliyun.com/zh/model-studio/error-code#token-limit', quota),
      'model_unavailable',
      10,
    ],
    [refusal(429, 'You exceeded your current quota.', quota), 'model_quota', 0],
    [
      refusal(429, 'Request too large for gpt-4o on tokens per min (TPM): Limit 30000, Requested 45000.'),
      'context_too_long',
      0,
    ],
    [refusal(403, 'Your API key does not have permission to use this model.'), 'model_auth', 0],
  ])('failure %# is retried only if waiting can help', async (reply, code, retries) =>
    expect(await failureOf(reply)).toMatchObject({ code, retries }),
  );
});

describe('after a fallback', () => {
  const message = {
    role: 'assistant',
    content: '',
    toolCalls: [{ id: 'functions.look:0', name: 'look', arguments: '{}' }],
    provider: { reasoning_details: [{ signature: 'of another model' }] },
    model: 'another',
  };
  const request = { ...answered({ message }), tools };
  const isSigned = (turn) =>
    turn.tool_calls[0].extra_content?.google.thought_signature === 'skip_thought_signature_validator';
  const hasReasoning = (turn) => turn.reasoning_content === ' ';
  const unsigned = 'Function call is missing a thought_signature in functionCall parts.';
  const noReasoning = 'The `reasoning_content` in the thinking mode must be passed back to the API.';

  test.each([
    ['gemini-3-pro', 1, isSigned, unsigned],
    ['alias', 2, isSigned, unsigned],
    ['deepseek-v4', 1, hasReasoning, noReasoning],
    ['other-alias', 2, hasReasoning, noReasoning],
    ['mistral-large', 1, (turn) => /^[a-z\d]{9}$/i.test(turn.tool_calls[0].id), 'Tool call id must be 9 long.'],
  ])('%s takes the earlier calls in %i requests', async (name, requests, isTaken, refused) => {
    const model = await scripted(({ body }) => (isTaken(body.messages[1]) ? 'Hi' : refusal(400, refused)));
    expect((await complete({ ...model.config, name }, request)).text).toBe('Hi');
    expect(model.requests).toHaveLength(requests);
    const [, turn, result] = model.requests.at(-1).body.messages;
    expect([turn.reasoning_details, result.tool_call_id]).toEqual([undefined, turn.tool_calls[0].id]);
  });
});

test('a model that only streams is asked for a stream from then on', async () => {
  const onlyStreams = refusal(400, 'This model only support stream mode, please enable the stream parameter.');
  const model = await scripted(({ body }) => (body.stream ? 'Hi' : onlyStreams));
  for (const _ of [1, 2]) expect((await complete(model.config, hello)).text).toBe('Hi');
  expect(model.requests.map(({ body }) => body.stream)).toEqual([undefined, true, true]);
});

test('a refused batch of embeddings is split, and its size is remembered', async () => {
  const { body: tooMany } = refusal(400, 'batch size is invalid, it should not be larger than 10.');
  const server = await rawServer((response, { body: { input } }) => {
    const data = input.map((text, index) => ({ index, embedding: [Number(text), 1 - Number(text)] }));
    response.writeHead(input.length > 10 ? 400 : 200).end(JSON.stringify(input.length > 10 ? tooMany : { data }));
  });
  const texts = Array.from({ length: 25 }, (_, index) => String(index % 2));
  for (const _ of [1, 2]) expect((await embed(server.config, texts)).map(([first]) => String(first))).toEqual(texts);
  expect(server.requests.map(({ body }) => body.input.length)).toEqual([25, 13, 7, 7, 7, 4, 7, 7, 7, 4]);
});

test.each([
  ['beside the output, as xAI has it', { total: 135, reasoning: 94 }, 103],
  ['in the total alone, as Gemini has it', { total: 135 }, 103],
  ['within the output, as OpenAI has it', { total: 41, reasoning: 5 }, 9],
  ['absent, with cached input in the total alone', { total: 141, cached: 100 }, 9],
])('reasoning is counted once where it is %s', async (_, { total, reasoning, cached }, output) => {
  const server = await rawServer((response, { url }) => {
    const [input, output] = url.endsWith('responses') ? ['input', 'output'] : ['prompt', 'completion'];
    const usage = {
      [`${input}_tokens`]: 32,
      [`${input}_tokens_details`]: { cached_tokens: cached },
      [`${output}_tokens`]: 9,
      [`${output}_tokens_details`]: { reasoning_tokens: reasoning },
      total_tokens: total,
    };
    response.end(JSON.stringify({ ...JSON.parse(completion), output: [], usage }));
  });
  for (const api of ['chat', 'responses'])
    expect((await complete({ ...server.config, api }, hello)).usage).toEqual({ input: 32, output });
});

describe('caching', () => {
  test.each([
    [{ cachedInput: 100_000, cacheWrite: 2_000_000 }, 10 + 6 + 60 + 1],
    [{}, 101],
  ])('cached tokens are counted, and priced with %o', async (cachePrices, cost) => {
    const usage = {
      prompt_tokens: 100,
      completion_tokens: 1,
      prompt_tokens_details: { cached_tokens: 60, cache_write_tokens: 30 },
    };
    const server = await rawServer((response) => response.end(JSON.stringify({ ...JSON.parse(completion), usage })));
    const prices = { input: 1_000_000, output: 1_000_000, ...cachePrices };
    const task = await taskContextFor({ name: 'agent', model: { ...server.config, prices } });
    await askAt(task, 'a', hello);
    expect(await task.store.decisions.usage(task.record.root, '')).toMatchObject({
      inputTokens: 100,
      cachedInputTokens: 60,
      cost,
    });
  });

  describe.each([
    ['chat', 'messages', 'text'],
    ['responses', 'input', 'input_text'],
  ])("OpenAI's breakpoint on the %s API", (api, field, type) => {
    const messages = [{ role: 'system', content: 'Be brief.' }, ...hello.messages];
    const marked = [{ type, text: 'Be brief.', prompt_cache_breakpoint: { mode: 'explicit' } }];
    const reply = JSON.stringify({ ...JSON.parse(completion), output: [] });

    test.each([
      ['gpt-5.6-sol', true, undefined, marked],
      ['gpt-6', true, undefined, marked],
      ['gpt-5.6', true, false, 'Be brief.'],
      ['gpt-5.4-mini', true, undefined, 'Be brief.'],
      ['gpt-5.6', false, undefined, 'Be brief.'],
      ['openai/gpt-5.10', false, true, marked],
    ])('%s, at OpenAI: %s, with cache %s', async (name, isOpenAi, cache, system) => {
      const server = await rawServer((response) => response.end(reply));
      const { baseURL } = server.config;
      // The model has OpenAI's address, but its fetch reaches only the stand-in.
      const address = isOpenAi
        ? { baseURL: 'https://api.openai.com/v1', fetch: (_, init) => fetch(baseURL, init) }
        : { baseURL };
      await complete({ ...address, apiKey: 'key', name, api, cache }, { messages, tools });
      expect(server.requests[0].body[field].map(({ content }) => content)).toEqual([system, 'Hello']);
    });

    test('is left out once it is refused', async () => {
      const { body: refused } = refusal(400, 'prompt_cache_breakpoint is not supported on this model');
      const server = await rawServer((response, _, index) =>
        index === 0 ? response.writeHead(400).end(JSON.stringify(refused)) : response.end(reply),
      );
      const model = { ...server.config, name: `gpt-5.6-${server.config.name}`, api, cache: true };
      for (const _ of [1, 2]) await complete(model, { messages });
      expect(server.requests.map(({ body }) => body[field][0].content)).toEqual([marked, 'Be brief.', 'Be brief.']);
    });
  });

  test('Claude behind a gateway gets cache marks, unless the gateway refuses them', async () => {
    const model = await scripted((_, index) => (index === 1 ? refusal(400, 'Unknown field: cache_control') : 'Hi'));
    const messages = [{ role: 'system', content: 'Be brief.' }, ...hello.messages];
    for (const _ of [1, 2]) await complete({ ...model.config, name: 'anthropic/claude-sonnet-4.6' }, { messages });
    const marked = [{ type: 'text', text: 'Be brief.', cache_control: { type: 'ephemeral' } }];
    expect(model.requests.map(({ body }) => body.messages[0].content)).toEqual([marked, marked, 'Be brief.']);
  });
});

describe('credentials and transport', () => {
  test("Azure's api-version stays in the query, and its key goes in api-key", async () => {
    const server = await rawServer((response) => response.end(completion));
    await complete(
      { ...server.config, baseURL: `${server.config.baseURL}/?api-version=2024-10-21`, apiKey: 'key' },
      hello,
    );
    expect(server.requests).toMatchObject([
      { url: '/v1/chat/completions?api-version=2024-10-21', headers: { 'api-key': 'key' } },
    ]);
  });

  test("each request has a fresh token and goes through the user's fetch, a fallback's too", async () => {
    const server = await rawServer((response) => response.end(completion));
    let tokens = 0;
    const config = {
      ...server.config,
      fallback: 'smaller',
      apiKey: async () => `token-${++tokens}`,
      fetch: (url, init) => fetch(`${url}?via=own`, init),
    };
    for (const model of withFallbacks(config)) await complete(model, hello);
    expect(server.requests.map(({ url, headers }) => [url, headers.authorization])).toEqual([
      ['/v1/chat/completions?via=own', 'Bearer token-1'],
      ['/v1/chat/completions?via=own', 'Bearer token-2'],
    ]);
  });

  test.each([
    [() => 'quoted-token', /Bad token \[key\]/, 0],
    [() => Promise.reject(new Error('No login')), /"apiKey" function.*No login/, 2],
    [() => undefined, /must return a string/, 0],
  ])('token failure %# names its cause and no token', async (apiKey, message, retries) => {
    const model = await scripted([refusal(401, 'Bad token quoted-token')]);
    await expect(complete({ ...model.config, apiKey }, hello)).rejects.toMatchObject({
      code: 'model_auth',
      message: expect.stringMatching(message),
      retries,
    });
  });
});
