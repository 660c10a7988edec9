import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { context, propagation, trace } from '@opentelemetry/api';
import { OTLPTraceExporter } from '@opentelemetry/exporter-trace-otlp-http';
import { AlwaysOnSampler, BatchSpanProcessor, NodeTracerProvider } from '@opentelemetry/sdk-trace-node';
import { afterEach, expect, onTestFinished, test, vi } from 'vitest';
import { defineAgent } from 'ynuo';
import { scriptedModel } from 'ynuo/testing';
import { claude, gemini } from '../platform/model/providers.js';
import { chain, historiesOf, serve } from '../support/harness.js';
import { listenOnLoopback } from '../support/loopback.js';
import { gate, refusing, spy, writeSpy } from '../support/tools.js';
import { pathsOf, startReceiver } from './otlp-receiver.js';

afterEach(() => void vi.unstubAllEnvs());

/** Registers a provider until the test ends. Its batches leave only when they are flushed. */
async function startTracing(options = {}) {
  const receiver = await startReceiver();
  const exporter = new OTLPTraceExporter({ url: `${receiver.url}/v1/traces` });
  const spanProcessors = [new BatchSpanProcessor(exporter, { scheduledDelayMillis: 600_000 })];
  const provider = new NodeTracerProvider({ spanProcessors, ...options });
  provider.register();
  onTestFinished(async () => {
    for (const api of [trace, context, propagation]) api.disable();
    await provider.shutdown();
    receiver.close();
  });
  return receiver;
}

const inSpan = (name, run) =>
  trace.getTracer('test').startActiveSpan(name, (span) => Promise.resolve(run()).finally(() => span.end()));
const named = (spans, name) => spans.filter((span) => span.name === name).sort((a, b) => a.start - b.start);
const onePlan = (tool, args = {}) => ({ steps: [{ id: 'only', tool, args }] });

async function modelWith(script) {
  const model = await scriptedModel(script);
  onTestFinished(model.close);
  return model;
}

test("a task is one trace under its caller's span, with its sub-agent, its model calls and its tools' spans", async () => {
  const receiver = await startTracing();
  const model = await modelWith([
    { status: 400, body: { error: { message: 'No such model for Lisbon.' } } },
    { toolCalls: [{ name: 'weather', args: { city: 'Lisbon' } }], usage: { input: 70, output: 7 } },
    { text: 'Sunny in Lisbon.', usage: { input: 90, output: 9 } },
  ]);
  const weather = spy('weather', { run: () => inSpan('GET /forecast', () => 'Sunny in Lisbon.') });
  const fallback = { ...model.config, name: 'small' };
  const scout = defineAgent({ name: 'scout', tools: [weather], model: { ...model.config, name: 'large', fallback } });
  const notified = gate();
  const onEnd = () => inSpan('POST /notify', () => {}).then(notified.open);
  const { ynuo, worker } = await serve([defineAgent({ name: 'boss', team: [scout], onEnd }), scout]);
  const plan = { steps: [{ id: 'ask', agent: 'scout', instruction: 'The weather in Lisbon', mode: 'react' }] };
  const task = await inSpan('POST /ask', () => ynuo.start({ agent: 'boss', plan, session: 'chat-7' }));
  expect((await task.result()).status).toBe('done');
  await notified.opened;
  await worker.shutdown();

  const { spans } = receiver;
  const boss = 'POST /ask > invoke_agent boss';
  expect(pathsOf(spans)).toEqual([
    'POST /ask',
    boss,
    `${boss} > POST /notify`,
    `${boss} > invoke_agent scout`,
    `${boss} > invoke_agent scout > chat large`,
    `${boss} > invoke_agent scout > chat small`,
    `${boss} > invoke_agent scout > chat small`,
    `${boss} > invoke_agent scout > execute_tool weather`,
    `${boss} > invoke_agent scout > execute_tool weather > GET /forecast`,
    `${boss} > invoke_agent scout > task scout`,
    `${boss} > task boss`,
  ]);
  expect(named(spans, 'chat small')[0].attributes).toMatchObject({
    'gen_ai.operation.name': 'chat',
    'gen_ai.provider.name': 'openai',
    'gen_ai.request.model': 'small',
    'gen_ai.agent.name': 'scout',
    'gen_ai.conversation.id': 'chat-7',
    'gen_ai.usage.input_tokens': 70,
    'gen_ai.usage.output_tokens': 7,
    'server.address': '127.0.0.1',
  });
  expect(named(spans, 'chat large')[0]).toMatchObject({
    status: { code: 2 },
    attributes: { 'error.type': expect.stringMatching(/^model_/) },
  });
  expect(named(spans, 'execute_tool weather')[0].attributes).toMatchObject({
    'gen_ai.operation.name': 'execute_tool',
    'gen_ai.tool.name': 'weather',
    'gen_ai.tool.call.id': weather.calls[0].requestId,
  });
  const [whole] = named(spans, 'task boss');
  expect(whole.attributes).toMatchObject({ 'ynuo.task.status': 'done', 'ynuo.usage.input_tokens': 160 });
  expect(named(spans, 'chat small').filter(({ start, end }) => start < whole.start || end > whole.end)).toEqual([]);
  expect(JSON.stringify(spans)).not.toContain('Lisbon');
});

test('content that is asked for is masked, in errors too, and look-ups and undos have spans', async () => {
  const receiver = await startTracing();
  vi.stubEnv('OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT', 'true');
  const model = await modelWith(() => 'I wrote to bob@example.com.');
  const book = writeSpy('book', {
    unmask: true,
    delivery: 'at-most-once',
    run: ({ to }) => Promise.reject(new Error(`The line to ${to} broke.`)),
    reconcile: () => inSpan('SELECT', () => ({ outcome: 'happened', output: 'booked' })),
    compensate: () => inSpan('DELETE', () => {}),
  });
  const tools = [
    spy('find', { run: () => ({ city: 'Lisbon', password: 'correct-horse-9' }) }),
    book,
    spy('pay', { run: refusing('The card of cy@example.com is blocked.') }),
  ];
  const redact = { personal: true };
  const { ynuo, worker } = await serve([
    defineAgent({ name: 'desk', tools, redact }),
    defineAgent({ name: 'talker', model: model.config, redact }),
  ]);
  const plan = chain(
    { id: 'find', tool: 'find' },
    { id: 'book', tool: 'book', args: { to: 'ann@example.com' } },
    { id: 'pay', tool: 'pay' },
  );
  const failing = await ynuo.start({ agent: 'desk', plan, inputs: { password: 'battery-staple-4' } });
  const talk = await ynuo.start({ agent: 'talker', goal: 'Greet ann@example.com', mode: 'direct' });
  expect([(await failing.result()).status, (await talk.result()).status]).toEqual(['failed', 'done']);
  await worker.shutdown();

  expect(JSON.stringify(receiver.spans)).not.toMatch(/@example\.com|correct-horse|battery-staple/);
  const spans = receiver.traceOf(failing.id);
  const calls = named(spans, 'execute_tool book');
  expect(calls.map(({ attributes, status }) => [attributes['ynuo.tool.function'], status.message])).toEqual([
    ['run', expect.stringMatching(/^The line to \[EMAIL_\d\] broke/)],
    ['reconcile', undefined],
    ['compensate', undefined],
  ]);
  expect([named(spans, 'SELECT')[0].parentSpanId, named(spans, 'DELETE')[0].parentSpanId]).toEqual([
    calls[1].spanId,
    calls[2].spanId,
  ]);
  expect(calls[0].attributes['gen_ai.tool.call.arguments']).toMatch(/^{"to":"\[EMAIL_\d\]"}$/);
  expect(named(spans, 'execute_tool find')[0].attributes['gen_ai.tool.call.result']).toMatch(/Lisbon.*\[SECRET_\d\]/);
  expect(named(spans, 'task desk')[0].status).toEqual({ code: 2, message: expect.stringMatching(/card of \[EMAIL/) });

  const [{ attributes }] = receiver.traceOf(talk.id).filter(({ name }) => name.startsWith('chat '));
  expect(JSON.parse(attributes['gen_ai.input.messages']).at(-1)).toEqual({
    role: 'user',
    parts: [{ type: 'text', content: expect.stringContaining('Greet [EMAIL_1]') }],
  });
  expect(JSON.parse(attributes['gen_ai.output.messages'])).toEqual([
    { role: 'assistant', parts: [{ type: 'text', content: 'I wrote to [EMAIL_2].' }], finish_reason: 'stop' },
  ]);
});

test("each way to start a task takes its caller's span and sampling decision", async () => {
  const receiver = await startTracing({ sampler: new AlwaysOnSampler() });
  const model = await modelWith(() => 'Hello.');
  const { ynuo, temporal, taskQueue, worker } = await serve(
    defineAgent({ name: 'a', tools: [spy('echo')], model: model.config }),
  );
  const request = { id: `${taskQueue}-1`, plan: onePlan('echo') };
  const first = await inSpan('start', () => ynuo.start(request));
  await inSpan('start again', () => ynuo.start(request));
  await first.result();
  const traceparent = (flags) => `00-${'ab'.repeat(16)}-${'cd'.repeat(8)}-${flags}`;
  const tasks = await Promise.all([
    inSpan('rerun', () => first.rerun({ from: 'only' })),
    inSpan('send', () => ynuo.send({ session: 's', text: 'Hi', mode: 'direct' })),
    inSpan('refused', () => ynuo.start({ template: 'missing' })),
    ynuo.start({ plan: request.plan, trace: { traceparent: traceparent('01'), tracestate: 'shop=1' } }),
    ynuo.start({ plan: request.plan, trace: { traceparent: traceparent('00') } }),
    // As a schedule starts it.
    temporal.workflow.start('agentTask', { workflowId: `${taskQueue}-2`, taskQueue, args: [{ plan: request.plan }] }),
  ]);
  await Promise.all(tasks.map((task) => task.result()));
  await expect(ynuo.start({ goal: 'Hi', trace: { traceparent: '00-abc' } })).rejects.toThrow(/"trace".*W3C/);
  await worker.shutdown();

  const beginnings = pathsOf(receiver.spans).filter((path) => /invoke_agent( a)?$/.test(path));
  expect(beginnings).toEqual([
    '? > invoke_agent a',
    'invoke_agent a',
    'refused > invoke_agent',
    'rerun > invoke_agent a',
    'send > invoke_agent a',
    'start > invoke_agent a',
  ]);
  expect(receiver.traceOf(tasks[2].id).find(({ parentSpanId }) => parentSpanId).status.code).toBe(2);
  expect(named(receiver.traceOf(tasks[3].id), 'invoke_agent a')).toMatchObject([
    { traceId: 'ab'.repeat(16), parentSpanId: 'cd'.repeat(8), traceState: 'shop=1' },
  ]);
  expect(receiver.traceOf(tasks[4].id)).toEqual([]);
});

test('a request for embeddings has a span in the task that made it', async () => {
  const receiver = await startTracing();
  const server = createServer(async (request, response) => {
    const data = (await json(request)).input.map((text, index) => ({ index, embedding: [1, text.length, 2] }));
    response.setHeader('content-type', 'application/json').end(JSON.stringify({ data }));
  });
  const { origin } = await listenOnLoopback(server);
  const embeddingModel = { name: 'vectors', baseURL: `${origin}/v1` };
  const model = await modelWith(({ schemaName }) => (schemaName ? { json: { tools: ['tool_1'] } } : 'Done.'));
  const tools = Array.from({ length: 60 }, (_, n) => spy(`tool_${n}`));
  const { ynuo, worker } = await serve(defineAgent({ name: 'a', tools, embeddingModel, model: model.config }));
  await (await ynuo.start({ goal: 'Use a tool', mode: 'react' })).result();
  await worker.shutdown();
  expect(pathsOf(receiver.spans)).toContain('invoke_agent a > embeddings vectors');
  expect(named(receiver.spans, 'embeddings vectors')[0].attributes).toMatchObject({
    'gen_ai.operation.name': 'embeddings',
    'gen_ai.embeddings.dimension.count': 3,
  });
});

test("the spans of AI SDK models name their providers, and count Claude's cached tokens", async () => {
  const receiver = await startTracing();
  const google = await gemini(({ body }) => ({
    embeddings: (body.requests ?? [body]).map((_, index) => ({ values: [1, index, 2] })),
  }));
  const { model } = await claude(({ body }) => (body.output_config ? '{"tools":["tool_1"]}' : 'Done.'));
  const tools = Array.from({ length: 60 }, (_, n) => spy(`tool_${n}`));
  const { ynuo, worker } = await serve(defineAgent({ name: 'a', tools, embeddingModel: google.embedding, model }));
  const { status, usage } = await (await ynuo.start({ goal: 'Use a tool', mode: 'react' })).result();
  await worker.shutdown();
  expect(status).toBe('done');
  const attributesOf = (name) => named(receiver.spans, name)[0].attributes;
  expect(attributesOf('embeddings gemini-embedding-001')).toMatchObject({
    'gen_ai.provider.name': 'gcp.gemini',
    'gen_ai.embeddings.dimension.count': 3,
  });
  expect(attributesOf('chat claude-sonnet-4-5')).toMatchObject({
    'gen_ai.provider.name': 'anthropic',
    'gen_ai.usage.input_tokens': 3_500,
    'gen_ai.usage.cache_read.input_tokens': 3_000,
    'gen_ai.usage.cache_write.input_tokens': 400,
  });
  expect(attributesOf('task a')['ynuo.usage.cached_input_tokens']).toBe(3_000 * usage.modelCalls);
});

test('without a provider a history holds nothing of tracing, and one that cannot export fails no task', async () => {
  const { ynuo, temporal } = await serve(defineAgent({ name: 'a', tools: [spy('echo')] }));
  async function firstInput() {
    const task = await inSpan('caller', () => ynuo.start({ plan: onePlan('echo') }));
    expect((await task.result()).status).toBe('done');
    const [{ events }] = await historiesOf(temporal, task.id);
    return JSON.parse(Buffer.from(events[0].workflowExecutionStartedEventAttributes.input.payloads[0].data));
  }
  expect(await firstInput()).toEqual({ plan: onePlan('echo') });

  const onEnd = (span) => {
    if (span.name !== 'caller') throw new Error('The processor is broken.');
  };
  const forceFlush = () => Promise.reject(new Error('The receiver is down.'));
  await startTracing({ spanProcessors: [{ onStart() {}, onEnd, forceFlush, async shutdown() {} }] });
  expect(await firstInput()).toHaveProperty('trace.traceparent');
});
