import { setTimeout as sleep } from 'node:timers/promises';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { z } from 'zod';
import { AnswerStream } from '../../src/agent/answer/answer-stream.js';
import { askModel, modelFor } from '../../src/runtime/models/ask-model.js';
import { askStructured } from '../../src/runtime/models/ask-structured.js';
import { RetryLater } from '../../src/runtime/retries.js';
import { delta, events, hello, rawServer, refusal, scripted } from '../platform/model/servers.js';
import { taskContextFor } from '../support/task-context.js';

afterEach(() => vi.unstubAllEnvs());

const at = (position = 'step') => ({ role: 'executor', position, purpose: 'test' });
const taskOn = (model, record = {}, agent = {}) => taskContextFor({ name: 'agent', model, ...agent }, record);
const logOf = (task) => task.store.events.read(task.record.root);

/** Retries as Temporal would, but without waiting. */
async function settle(task, request = hello, position = 'step', options = {}) {
  const delays = [];
  for (;;) {
    const outcome = await askModel(task, at(position), request, options).catch((error) => error);
    if (!(outcome instanceof RetryLater)) return { outcome, delays };
    delays.push(outcome.delay);
  }
}

function listenTo(task) {
  const heard = { pieces: [], all: '', restarts: 0 };
  task.runtime.onAnswerText = ({ text, restart }) => {
    heard.pieces = restart ? [] : [...heard.pieces, text];
    heard.all += text;
    heard.restarts += restart ? 1 : 0;
  };
  return heard;
}

const streamed = (task) => ({ stream: new AnswerStream(task) });

describe('decisions and budgets', () => {
  test('a decision is paid for once, and another position or input is another decision', async () => {
    const model = await scripted((_, index) => ({ text: `reply ${index}`, usage: { input: 10, output: 5 } }));
    const task = await taskOn({ ...model.config, prices: { input: 100_000, output: 200_000 } });
    const other = { messages: [{ role: 'user', content: 'Other' }] };
    const texts = [];
    for (const [position, request] of [
      ['a', hello],
      ['a', hello],
      ['b', hello],
      ['a', other],
    ]) {
      texts.push((await askModel(task, at(position), request)).text);
    }
    expect(texts).toEqual(['reply 0', 'reply 0', 'reply 1', 'reply 2']);
    expect(await task.store.decisions.usage(task.record.root, '')).toEqual({
      modelCalls: 3,
      inputTokens: 30,
      outputTokens: 15,
      cost: 6,
    });
    const logged = { type: 'model', data: { role: 'executor', inputTokens: 10, latencyMs: expect.any(Number) } };
    expect(await logOf(task)).toMatchObject([logged, logged, logged]);
  });

  test.each([
    [{ maxTokens: 15 }, 'max_tokens'],
    [{ maxCost: 1.5 }, 'max_cost'],
  ])('a spent budget of %o stops new requests but not recorded ones', async (budget, code) => {
    const model = await scripted(() => ({ text: 'Hi', usage: { input: 10, output: 5 } }));
    const task = await taskOn(
      { ...model.config, prices: { input: 100_000, output: 200_000 } },
      { budgets: [{ path: '', ...budget }] },
    );
    await askModel(task, at('a'), hello);
    await expect(askModel(task, at('b'), hello)).rejects.toMatchObject({ code });
    expect((await askModel(task, at('a'), hello)).text).toBe('Hi');
    expect(model.requests).toHaveLength(1);
  });

  test('maxCost with a model that states no prices is refused before any request', async () => {
    const model = await scripted([]);
    const task = await taskOn(model.config, { budgets: [{ path: '', maxCost: 1 }] });
    await expect(askModel(task, at(), hello)).rejects.toThrow('states no prices');
    expect(model.requests).toEqual([]);
  });

  test('a task without a model is told how to get one', async () => {
    for (const name of ['YNUO_MODEL', 'OPENAI_API_KEY', 'OPENAI_BASE_URL']) vi.stubEnv(name, '');
    await expect(askModel(await taskOn(undefined), at(), hello)).rejects.toMatchObject({ code: 'no_model' });
  });

  test("the observer's own model comes before the agent's", async () => {
    const task = await taskOn(
      'small',
      { context: { tier: 'large' } },
      { observer: { model: (context) => context.tier } },
    );
    expect([modelFor(task, 'observer').name, modelFor(task, 'planner').name]).toEqual(['large', 'small']);
  });
});

describe('failures', () => {
  test.each([
    [
      refusal(429, 'You exceeded your current quota.', { code: 'insufficient_quota' }),
      'model_quota',
      /quota.*Add credit/,
    ],
    [refusal(429, 'Your cap is reached.', { code: 'enforced_spend_limit_reached' }), 'model_quota', /quota/],
    [refusal(402, 'Insufficient Balance'), 'model_quota', /balance/],
    [
      refusal(401, 'Incorrect API key provided: hunter2-key, or hunt*****key.'),
      'model_auth',
      /refused the API key.*apiKey/,
    ],
    [refusal(400, 'API key not valid. Please pass a valid API key.'), 'model_auth', /API key/],
    [refusal(404, "model 'x' not found"), 'model_not_found', /YNUO_MODEL/],
  ])('$body.error.message makes one request and names its cause', async (reply, code, message) => {
    const model = await scripted(() => reply);
    const task = await taskOn({ ...model.config, apiKey: 'hunter2-key' });
    const { outcome } = await settle(task);
    expect(outcome).toMatchObject({ code, message: expect.stringMatching(message) });
    expect(outcome.message + JSON.stringify(await logOf(task))).not.toContain('hunt');
    expect(model.requests).toHaveLength(1);
  });

  test('a 503 without Retry-After backs off and then succeeds', async () => {
    const model = await scripted([{ status: 503 }, { status: 503 }, 'Hi']);
    const { outcome, delays } = await settle(await taskOn(model.config));
    expect(outcome.text).toBe('Hi');
    expect(delays.map((delay) => Math.floor(delay / 1_000))).toEqual([1, 2]);
  });

  test.each([
    [() => ({ 'retry-after': '7' }), 7_000, -3],
    [() => ({ 'retry-after-ms': '8250', 'retry-after': '1' }), 8_250, -3],
    [() => ({ 'retry-after': new Date(Date.now() + 600_000).toUTCString() }), 600_000, -4],
  ])(
    'a long Retry-After as seconds, milliseconds or a date is waited out by Temporal: %#',
    async (headers, ...delay) => {
      const model = await scripted(() => ({ status: 429, headers: headers() }));
      const retry = await askModel(await taskOn(model.config), at(), hello).catch((error) => error);
      expect(retry).toMatchObject({ name: 'RetryLater', delay: expect.closeTo(...delay) });
    },
  );

  test("a decision's failures are capped, and do not count against the next decision", async () => {
    const model = await scripted(() => ({ status: 500 }));
    const task = await taskOn({ ...model.config, retries: 2 });
    expect((await settle(task)).outcome).toMatchObject({
      code: 'model_unavailable',
      message: expect.stringContaining('3 times'),
    });
    expect((await settle(task, hello, 'next')).delays).toHaveLength(2);
  });

  test('a refused connection soon gives up, naming the address', async () => {
    const model = await scripted([]);
    await model.close();
    const { outcome, delays } = await settle(await taskOn(model.config));
    expect(outcome).toMatchObject({ code: 'model_unavailable', message: expect.stringContaining(model.url) });
    expect(delays).toHaveLength(3);
  });

  test('a generation that the provider itself rejects is tried again', async () => {
    const model = await scripted([refusal(400, 'Tool call validation failed', { code: 'tool_use_failed' }), 'Hi']);
    expect((await settle(await taskOn(model.config))).outcome.text).toBe('Hi');
  });

  test.each([
    [401, 1],
    [503, 3],
  ])('after a %i the fallback takes over at request %i, and keeps the task', async (status, requests) => {
    const first = await scripted(() => ({ status }));
    const second = await scripted([{ status: 503 }, 'One', 'Two']);
    const task = await taskOn({ ...first.config, fallback: second.config });
    expect((await settle(task)).outcome.text).toBe('One');
    expect((await settle(task, hello, 'next')).outcome.text).toBe('Two');
    expect(first.requests).toHaveLength(requests);
  });

  test('where the fallback fails too, both causes are told', async () => {
    const model = await scripted([refusal(404, 'No such model'), refusal(402, 'Pay first')]);
    const { outcome } = await settle(await taskOn({ ...model.config, fallback: 'spare' }));
    expect(outcome.message).toMatch(/No such model.*"spare".*Pay first/);
  });

  test('an overfull context goes to the caller, not to the fallback', async () => {
    const model = await scripted([refusal(400, 'Too long', { code: 'context_length_exceeded' })]);
    const { outcome } = await settle(await taskOn({ ...model.config, fallback: 'spare' }));
    expect(outcome.code).toBe('context_too_long');
  });
});

describe('masking and streaming', () => {
  const secret = 'correct horse battery staple';
  const redact = { secrets: [secret, 'say "open"'] };
  const filler = 'Some words to fill the line. '.repeat(8);

  test("secrets are masked both ways, and a call's JSON and signature stay whole", async () => {
    const fields = { signature: `sk-${'a1B2'.repeat(12)}` };
    const model = await scripted([{ toolCalls: [{ name: 'log_in', args: { words: 'say "open"' } }], fields }]);
    const task = await taskOn(model.config, {}, { redact });
    const { message } = await askModel(task, at(), { messages: [{ role: 'user', content: `Use ${secret}` }] });
    expect(model.requests[0].text).not.toContain('horse');
    expect(message.toolCalls[0].arguments).not.toContain('open');
    expect(await task.redactor.restore(JSON.parse(message.toolCalls[0].arguments))).toEqual({ words: 'say "open"' });
    expect(message.provider).toEqual(fields);
  });

  test('streamed text comes in pieces, and never shows what masking hides', async () => {
    const key = `-----BEGIN PRIVATE KEY-----\n${'MIIEvQIBADANBgkqhkiG9w0BAQEFAASC\n'.repeat(9)}-----END PRIVATE KEY-----`;
    const pieces = `${filler}${secret} ${filler}\n${key}\n${filler}End`.match(/.{1,16}/gs);
    const model = await rawServer(async (response) => {
      for (const content of pieces) {
        response.write(events(delta({ content })));
        await sleep(1);
      }
      response.end(events(delta({}, 'stop')));
    });
    const task = await taskOn(model.config, {}, { redact });
    const heard = listenTo(task);
    const reply = await askModel(task, at(), hello, streamed(task));
    expect(heard.all).toBe(reply.text);
    expect(heard.all).not.toMatch(/correct|staple|MIIE/);
    expect(heard.pieces.length).toBeGreaterThan(5);
  });

  test('30,000 pieces that come at once take few writes, and the first word is stored alone', async () => {
    const words = Array.from({ length: 30_000 }, (_, index) => delta({ content: index % 50 ? 'word ' : 'Go 7 ' }));
    const body = events(delta({ content: 'First ' }), ...words, delta({ content: 'end' }, 'stop'));
    const task = await taskOn((await rawServer((response) => response.end(body))).config);
    const heard = listenTo(task);
    const reply = await askModel(task, at(), hello, streamed(task));
    await task.answerText.flush();
    const parts = await task.store.events.readParts(task.record.root, { text: true });
    const stored = parts.flatMap(({ text }) => text ?? []);
    expect([stored[0], stored.join('')]).toEqual(['First', reply.text]);
    expect(stored.length).toBeLessThan(150);
    expect(heard.pieces.length).toBeLessThan(500);
  });

  test('what a broken stream said is voided, and a recorded reply is heard again', async () => {
    const server = await rawServer((response, _, index) =>
      response.end(index === 0 ? events(delta({ content: filler })) : events(delta({ content: 'Whole' }, 'stop'))),
    );
    const task = await taskOn(server.config);
    const heard = listenTo(task);
    await settle(task, hello, 'step', streamed(task));
    expect(heard).toMatchObject({ pieces: ['Whole'], restarts: 1 });
    await settle(task, hello, 'step', streamed(task));
    expect(heard).toMatchObject({ pieces: ['Whole'], restarts: 2 });
  });
});

describe('structured replies', () => {
  const schema = z.object({ ok: z.boolean(), note: z.string().optional() });
  async function ask(script, rest = {}) {
    const model = await scripted(script);
    const outcome = await askStructured(await taskOn(model.config), at(), {
      ...hello,
      schema,
      name: 'verdict',
      ...rest,
    }).catch((error) => error);
    return { outcome, requests: model.requests };
  }

  test('an optional field is asked for as nullable, and its null is read as absent', async () => {
    const { outcome, requests } = await ask([{ json: { ok: true, note: null } }]);
    expect(outcome).toStrictEqual({ ok: true });
    expect(requests[0].body.response_format.json_schema).toMatchObject({
      strict: true,
      schema: { required: ['ok', 'note'] },
    });
  });

  test('a reply behind think tags needs no second call', async () => {
    const { outcome, requests } = await ask(['<think>try {a}</think>{"ok":true}']);
    expect([outcome, requests.length]).toEqual([{ ok: true }, 1]);
  });

  test('mistakes go back to the model', async () => {
    const check = async ({ note }) => (note ? [] : ['A note is needed.']);
    const { outcome, requests } = await ask(
      [{ json: { ok: 'yes' } }, { json: { ok: true } }, { json: { ok: true, note: 'Fine' } }],
      { check },
    );
    expect(outcome).toEqual({ ok: true, note: 'Fine' });
    expect(requests[1].text).toMatch(/- .*ok.*JSON Schema/s);
    expect(requests[2].text).toContain('A note is needed.');
  });

  test('repairs are capped, and each is a new request even where the mistake repeats', async () => {
    const { outcome, requests } = await ask(() => '{"ok": true, "note": "unfini');
    expect(outcome).toMatchObject({ code: 'unusable_reply', message: expect.stringContaining('cut off') });
    expect(requests).toHaveLength(3);
  });

  test.each([[{ value: ['a'] }], [['a']]])('a list is asked for inside an object, and read from %j', async (json) => {
    const { outcome, requests } = await ask([{ json }], { schema: z.array(z.string()) });
    expect(outcome).toEqual(['a']);
    expect(requests[0].body.response_format.json_schema.schema.type).toBe('object');
  });
});
