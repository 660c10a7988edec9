import { setImmediate } from 'node:timers/promises';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { complete } from '../../../src/platform/model/complete.js';
import { embed } from '../../../src/platform/model/embeddings.js';
import { readJson } from '../../../src/platform/model/read-json.js';
import { answered, completion, delta, events, hello, offer, rawServer, refusal, scripted } from './servers.js';

afterEach(() => vi.unstubAllEnvs());

const schema = {
  name: 'verdict',
  schema: { type: 'object', properties: { ok: { type: 'boolean' } }, required: ['ok'] },
};

describe('requests', () => {
  test('nothing is sent that was not set', async () => {
    const model = await scripted(['Hi', 'Hi']);
    await complete(model.config, hello);
    await complete(
      { ...model.config, temperature: 0, maxOutputTokens: 50, body: { seed: 1 } },
      { ...hello, maxOutputTokens: 90 },
    );
    const plain = { model: model.config.name, ...hello };
    expect(model.requests.map(({ body }) => body)).toEqual([
      plain,
      { ...plain, temperature: 0, max_tokens: 50, seed: 1 },
    ]);
  });

  test("the environment's credentials go only to the environment's server", async () => {
    const own = await rawServer((response) => response.end(completion));
    const other = await rawServer((response) => response.end(completion));
    vi.stubEnv('OPENAI_BASE_URL', `${own.config.baseURL}/`);
    for (const name of ['OPENAI_API_KEY', 'OPENAI_ADMIN_KEY', 'OPENAI_ORG_ID']) vi.stubEnv(name, 'from-environment');
    vi.stubEnv('OPENAI_CUSTOM_HEADERS', 'x-gateway: from-environment');
    for (const config of [{ name: 'any' }, own.config, other.config, { ...other.config, apiKey: 'its-own' }]) {
      await complete(config, hello);
    }
    expect(own.requests.map(({ headers }) => headers.authorization)).toEqual(Array(2).fill('Bearer from-environment'));
    expect(other.requests.map(({ headers }) => headers.authorization)).toEqual([undefined, 'Bearer its-own']);
    expect(JSON.stringify(other.requests)).not.toContain('from-environment');
  });

  test('tool names that a provider refuses are mapped both ways, even where they collide', async () => {
    const names = [
      'files.read',
      'files/read',
      'files_read',
      '查询',
      '订单',
      'x'.repeat(70),
      'x'.repeat(71),
      '__proto__',
    ];
    const model = await scripted(({ toolNames }) => ({ toolCalls: toolNames.map((name) => ({ name })) }));
    const tools = names.map((name) => offer(name));
    const reply = await complete(model.config, { ...hello, tools });
    await complete(model.config, { ...answered(reply), tools });
    const [first, second] = model.requests;
    for (const name of first.toolNames) expect(name).toMatch(/^[\w-]{1,64}$/);
    expect(reply.message.toolCalls.map(({ name }) => name)).toEqual(names);
    expect(second.body.messages[1].tool_calls.map((call) => call.function.name)).toEqual(first.toolNames);
  });
});

describe('tool calls', () => {
  test('provider fields beside and inside a tool call go back unchanged', async () => {
    const call = {
      id: 'a',
      type: 'function',
      function: { name: 'look', arguments: '{}' },
      extra_content: { signature: 'c2ln' },
    };
    const block = { type: 'reasoning.text', index: 0 };
    const server = await rawServer((response) =>
      response.end(
        events(
          delta({ reasoning_content: 'Let me ', reasoning_details: [{ ...block, text: 'Let me ' }] }),
          delta({ reasoning_content: 'look.', reasoning_details: [{ ...block, text: 'look.', signature: 's' }] }),
          delta({ tool_calls: [call], annotations: [] }, 'tool_calls'),
        ),
      ),
    );
    await complete(server.config, answered(await complete(server.config, hello)));
    expect(server.requests[1].body.messages[1]).toEqual({
      role: 'assistant',
      content: null,
      reasoning_content: 'Let me look.',
      reasoning_details: [{ ...block, text: 'Let me look.', signature: 's' }],
      tool_calls: [call],
    });
  });

  test.each([false, true])('empty and repeated ids become unique (streamed: %s)', async (stream) => {
    const model = await scripted(() => ({ toolCalls: ['', '', 'a', 'a'].map((id) => ({ id, name: 'look' })) }));
    const onText = stream ? () => {} : undefined;
    const first = await complete(model.config, { ...hello, onText });
    const second = await complete(model.config, { ...answered(first), onText });
    const ids = [first, second].flatMap(({ message }) => message.toolCalls.map(({ id }) => id));
    expect(new Set(ids.filter(Boolean)).size).toBe(8);
  });

  test('streamed calls that share an index and have no id stay apart', async () => {
    const call = (args) => delta({ tool_calls: [{ index: 0, id: '', function: { name: 'look', arguments: args } }] });
    const server = await rawServer((response) =>
      response.end(events(call('{"a":'), call('1}'), call('{"a":2}'), delta({}, 'stop'))),
    );
    const { message } = await complete(server.config, hello);
    expect(message.toolCalls.map((one) => one.arguments)).toEqual(['{"a":1}', '{"a":2}']);
  });

  test('cut-off arguments are unreadable, and do not poison the next request', async () => {
    const model = await scripted([{ toolCalls: [{ name: 'pay', args: '{"to": "Ali' }] }, 'Sorry']);
    const reply = await complete(model.config, hello);
    expect(readJson(reply.message.toolCalls[0].arguments)).toEqual({
      ok: false,
      problem: expect.stringContaining('cut off'),
    });
    await complete(model.config, answered(reply));
    expect(model.requests[1].body.messages[1].tool_calls[0].function.arguments).toBe('{}');
  });
});

describe('replies', () => {
  test('think tags never reach the listener, wherever the bytes are split', async () => {
    const chunks = [...'<think>secret {a}</think>\n你好 <b>'].map((content) => delta({ content }));
    const server = await rawServer(async (response) => {
      for (const byte of Buffer.from(events(...chunks, delta({}, 'stop')))) {
        response.write(Buffer.of(byte));
        await setImmediate();
      }
      response.end();
    });
    const heard = [];
    await complete(server.config, { ...hello, onText: (text) => heard.push(text) });
    expect(heard).toEqual([...'你好 <b>']);
  });

  test('missing usage is estimated', async () => {
    const server = await rawServer((response) => response.end(completion));
    const { usage } = await complete(server.config, hello);
    expect(usage.input).toBeGreaterThan(1);
    expect(usage.output).toBe(2);
  });

  const started = events(delta({ content: 'Half an' }));
  test.each([
    ['a stream that ends early', (response) => response.end(started), /ended early/],
    ['a stream that ends inside an event', (response) => response.end(`${started}data: {"cho`), /ended early/],
    ['a body that ends early', (response) => response.end(completion.slice(0, 30)), /ended early/],
    ['a dropped connection', (response) => response.write(started, () => response.destroy()), /failed to answer/],
    ['an empty body', (response) => response.end(), /empty body/],
    ['a web page', (response) => response.end('<html>Welcome</html>'), /Check the base URL/],
    ["a proxy's error page", (response) => response.writeHead(502).end('<html>Bad gateway</html>'), /502.*Bad gateway/],
  ])('%s is a failure worth retrying', async (_, handle, message) => {
    const failure = await complete((await rawServer(handle)).config, hello).catch((error) => error);
    expect(failure).toMatchObject({ code: 'model_unavailable', message: expect.stringMatching(message) });
    expect(failure.retries).toBeGreaterThan(0);
  });

  test.each([
    ['headers', () => {}],
    ['a stream', (response) => response.write(started)],
    ['a JSON body', (response) => response.write('{"choices":')],
    ["an error's body", (response) => response.writeHead(500).write('{"error":')],
  ])('the timeout covers %s that never ends', async (_, handle) => {
    const { config } = await rawServer(handle);
    await expect(complete({ ...config, timeout: 300 }, hello)).rejects.toMatchObject({ code: 'model_unavailable' });
  });

  test("cancelling a stream gives the signal's reason, not half a reply", async () => {
    const { config } = await rawServer((response) => response.write(started));
    const controller = new AbortController();
    const onText = () => controller.abort(new Error('cancelled'));
    await expect(complete(config, { ...hello, onText }, controller.signal)).rejects.toThrow('cancelled');
  });

  test('a model that declines is not taken to have answered', async () => {
    const model = await scripted([{ fields: { refusal: 'I cannot help.' } }]);
    await expect(complete(model.config, hello)).rejects.toMatchObject({ code: 'model_refused', retries: 0 });
  });

  test("a script that throws fails the request with the script's message", async () => {
    const model = await scripted(() => {
      throw new Error('unexpected prompt');
    });
    await expect(complete(model.config, hello)).rejects.toMatchObject({
      message: expect.stringContaining('unexpected prompt'),
      retries: 0,
    });
  });
});

describe('servers that lack a feature', () => {
  test('structured output steps down to json_object and then to the prompt, once for a server', async () => {
    const model = await scripted(({ body }) =>
      body.response_format ? refusal(400, 'This response_format type is unavailable now') : '{}',
    );
    await complete(model.config, { ...hello, schema });
    await complete(model.config, { ...hello, schema });
    expect(model.requests.map(({ body }) => body.response_format?.type)).toEqual([
      'json_schema',
      'json_object',
      undefined,
      undefined,
    ]);
    expect(model.requests.map(({ text }) => text.includes('"ok":{"type":"boolean"}'))).toEqual([
      false,
      true,
      true,
      true,
    ]);
  });

  test('one refused schema does not cost the others their enforcement', async () => {
    const model = await scripted((_, index) =>
      index === 0 ? refusal(400, "Invalid schema for response_format 'verdict'") : '{}',
    );
    for (const asked of [schema, schema, { name: 'other', schema: { type: 'object' } }]) {
      await complete(model.config, { ...hello, schema: asked });
    }
    const formats = model.requests.map(({ body }) => body.response_format);
    expect(formats.map(({ type }) => type)).toEqual(['json_schema', 'json_object', 'json_object', 'json_schema']);
    expect([formats[0].json_schema.strict, formats[3].json_schema.strict]).toEqual([true, false]);
  });

  test.each([
    [
      "Unsupported value: 'messages[0].role' does not support 'system' with this model.",
      '"system"',
      'Be brief.\\n\\nHello',
    ],
    [
      "Unsupported parameter: 'max_tokens' is not supported. Use 'max_completion_tokens' instead.",
      '"max_tokens"',
      '"max_completion_tokens":9',
    ],
    ['Unknown parameter: stream_options', 'stream_options', '"stream":true'],
    ['Your organization must be verified to stream this model.', '"stream"', 'Hello'],
    ["property 'reasoning_content' is unsupported", 'reasoning_content', 'Earlier'],
  ])('a request is rephrased after "%s"', async (message, refused, kept) => {
    const model = await scripted(({ body }) => (JSON.stringify(body).includes(refused) ? refusal(400, message) : 'Hi'));
    const earlier = { role: 'assistant', content: 'Earlier', provider: { reasoning_content: 'Hm' } };
    const messages = [{ role: 'system', content: 'Be brief.' }, ...hello.messages, earlier, ...hello.messages];
    const request = { messages, maxOutputTokens: 9, onText() {} };
    await complete(model.config, request);
    expect((await complete(model.config, request)).text).toBe('Hi');
    expect(model.requests).toHaveLength(3);
    expect(JSON.stringify(model.requests[2].body)).toContain(kept);
  });

  test.each([
    [400, 'registry.ollama.ai/library/gemma:2b does not support tools'],
    [500, 'tools param requires --jinja flag'],
    [400, '"auto" tool choice requires --enable-auto-tool-choice and --tool-call-parser to be set'],
    [404, 'No endpoints found that support tool use.'],
    [400, 'Unrecognized request argument supplied: tools'],
  ])('%i "%s" means that tools are unsupported', async (status, message) => {
    const model = await scripted([refusal(status, message)]);
    await expect(complete(model.config, { ...hello, tools: [offer('look')] })).rejects.toMatchObject({
      code: 'tools_unsupported',
    });
  });

  test('a refusal of the content is not rephrased', async () => {
    const model = await scripted(() => refusal(400, 'Your prompt was flagged.'));
    await expect(complete(model.config, { ...hello, schema })).rejects.toMatchObject({ code: 'model_refused' });
    expect(model.requests).toHaveLength(1);
  });
});

describe('the Responses API', () => {
  const reasoning = { type: 'reasoning', id: 'rs_1', summary: [], encrypted_content: 'gAAA' };
  const call = { type: 'function_call', call_id: 'c1', name: 'look', arguments: '{"a":1}' };
  const text = { type: 'message', content: [{ type: 'output_text', text: 'Hi there' }] };
  const whole = (...output) => ({
    status: 'completed',
    error: null,
    output,
    usage: { input_tokens: 7, output_tokens: 3 },
  });
  const deltas = ['Hi ', 'there'].map((piece) => ({ type: 'response.output_text.delta', delta: piece }));

  test('a conversation is stateless, and reasoning goes back unchanged', async () => {
    const server = await rawServer((response) =>
      response.end(JSON.stringify(whole(reasoning, { ...call, id: 'fc_1' }))),
    );
    const config = { ...server.config, api: 'responses' };
    const reply = await complete(config, { ...hello, tools: [offer('look')], schema });
    expect(reply).toMatchObject({ finishReason: 'tool_calls', usage: { input: 7, output: 3 } });
    await complete(config, answered(reply));
    expect(server.requests[0]).toMatchObject({
      url: '/v1/responses',
      body: {
        store: false,
        tools: [{ type: 'function', name: 'look', strict: false }],
        text: { format: { type: 'json_schema', name: 'verdict', strict: true } },
      },
    });
    const output = { type: 'function_call_output', call_id: 'c1', output: 'done' };
    expect(server.requests[1].body.input).toEqual([...hello.messages, reasoning, call, output]);
  });

  test('a stream counts only when it ends, and says how it ended', async () => {
    const endings = [
      [{ type: 'response.completed', response: whole(text) }],
      [{ type: 'response.incomplete', response: { ...whole(text), status: 'incomplete' } }],
      [{ type: 'response.failed', response: { error: { code: 'insufficient_quota', message: 'No quota' } } }],
      [],
    ];
    const server = await rawServer((response, _, index) => response.end(events(...deltas, ...endings[index])));
    const heard = [];
    const ask = () =>
      complete({ ...server.config, api: 'responses' }, { ...hello, onText: (piece) => heard.push(piece) });
    expect(await ask()).toMatchObject({ text: 'Hi there', finishReason: 'stop' });
    expect(heard).toEqual(['Hi ', 'there']);
    expect(await ask()).toMatchObject({ finishReason: 'length' });
    await expect(ask()).rejects.toMatchObject({ code: 'model_quota' });
    await expect(ask()).rejects.toThrow('ended early');
  });

  test('it is used where the server says that the model needs it', async () => {
    const { body } = refusal(
      400,
      'Function tools with reasoning_effort are not supported here. Please use /v1/responses instead.',
    );
    const server = await rawServer((response, { url }) =>
      url === '/v1/responses'
        ? response.end(JSON.stringify(whole(text)))
        : response.writeHead(400).end(JSON.stringify(body)),
    );
    expect((await complete(server.config, { ...hello, tools: [offer('look')] })).text).toBe('Hi there');
  });
});

describe('embeddings', () => {
  test('vectors come in the order of their texts, at unit length', async () => {
    const server = await rawServer((response, { body }) => {
      const data = body.input.map((text, index) => ({ index, embedding: [3 * Number(text), 4] }));
      response.end(JSON.stringify({ data: data.reverse() }));
    });
    const vectors = await embed(
      server.config,
      Array.from({ length: 130 }, (_, index) => String(index % 2)),
    );
    expect(vectors).toEqual(
      Array.from({ length: 130 }, (_, index) => (index % 2 ? Float32Array.of(0.6, 0.8) : Float32Array.of(0, 1))),
    );
    expect(server.requests[0].body.encoding_format).toBe('float');
  });

  test('too few vectors are an error', async () => {
    const server = await rawServer((response) => response.end('{"data":[]}'));
    await expect(embed(server.config, ['a'])).rejects.toMatchObject({ code: 'unusable_reply' });
  });
});
