import { toStandardJsonSchema } from '@valibot/to-json-schema';
import { dynamicTool, gateway, jsonSchema, tool, zodSchema } from 'ai';
import { type } from 'arktype';
import * as v from 'valibot';
import { expect, inject, test } from 'vitest';
import { z } from 'zod';
import { z as z3 } from 'zod/v3';
import { fromAiSdk } from '../../../src/builtins/ai-sdk/from-ai-sdk.js';
import { loadAgents } from '../../../src/define/agents/load-agent.js';
import { toJsonSchema, validate } from '../../../src/platform/schemas/schema.js';

const json = { type: 'object', properties: { n: { type: 'number' } }, required: ['n'] };
const plain = { description: 'Echoes.', inputSchema: z.object({}), execute: (input) => input };
const contextOf = (more = {}) => ({
  requestId: 'request-1',
  context: { tenant: 'a' },
  signal: new AbortController().signal,
  ...more,
});

test('the tests run on the version of the SDK that their config names', () => {
  expect(gateway('any/model').specificationVersion).toBe(inject('aiSdk') === 7 ? 'v4' : 'v3');
});

test.each([
  ['zod 4', z.object({ n: z.number() })],
  ['zod 3', z3.object({ n: z3.number() })],
  ['zodSchema()', zodSchema(z.object({ n: z.number() }))],
  ['jsonSchema()', jsonSchema(json)],
  ['a promised jsonSchema()', jsonSchema(async () => json)],
  ['a lazy schema', () => jsonSchema(json)],
  ['Valibot', toStandardJsonSchema(v.object({ n: v.number() }))],
  ['ArkType', type({ n: 'number' })],
])('an input schema from %s is described and enforced', async (_name, inputSchema) => {
  const tools = fromAiSdk({ echo: tool({ ...plain, inputSchema }) });
  const agents = await loadAgents([{ name: 'a', tools }], { taskQueue: 'q' });
  const { input, effect } = agents.get('a').tools.get('echo');
  expect(effect).toBe('write');
  expect(toJsonSchema(input, 'input')).toMatchObject(json);
  expect(await validate(input, { n: '2' })).toEqual({ ok: true, value: { n: 2 } });
  expect((await validate(input, { n: 'two' })).problems).toEqual([expect.stringMatching(/^n: .*number/)]);
});

test("jsonSchema()'s own validate decides, and may transform", async () => {
  const check = async ({ n }) =>
    n > 0 ? { success: true, value: { n: n * 2 } } : { success: false, error: new Error('Too few') };
  const [{ input }] = fromAiSdk({
    echo: dynamicTool({ ...plain, inputSchema: jsonSchema(json, { validate: check }) }),
  });
  expect(await validate(input, { n: 2 })).toEqual({ ok: true, value: { n: 4 } });
  expect((await validate(input, { n: 0 })).problems).toEqual(['Too few']);
});

test('a schema that never comes stops the agent from loading', async () => {
  const tools = fromAiSdk({
    echo: tool({ ...plain, inputSchema: jsonSchema(Promise.reject(new Error('No registry'))) }),
  });
  await expect(loadAgents([{ name: 'a', tools }], { taskQueue: 'q' })).rejects.toThrow(/"echo".*No registry/);
});

test('options choose, rename and configure the tools, which may stand unspread among others', async () => {
  const tools = fromAiSdk(
    {
      a: tool({ ...plain, inputExamples: [{ input: { n: 1 } }] }),
      b: tool(plain),
      inBrowser: tool({ inputSchema: z.object({}) }),
    },
    { prefix: 'x_', except: ['inBrowser'], defaults: { timeout: '1m' }, tools: { b: { effect: 'read' } } },
  );
  const agents = await loadAgents([{ name: 'a', tools: [tools] }], { taskQueue: 'q' });
  expect(agents.get('a').offered).toMatchObject([
    { name: 'x_a', effect: 'write', timeout: '1m', description: 'Echoes.\nExample input: {"n":1}' },
    { name: 'x_b', effect: 'read', timeout: '1m' },
  ]);
});

test('a default for approval never lifts needsApproval', async () => {
  const needsApproval = async ({ n }, { experimental_context }) => n > 10 && experimental_context.tenant === 'a';
  const tools = { always: tool({ ...plain, needsApproval: true }), large: tool({ ...plain, needsApproval }) };
  expect(fromAiSdk(tools, { defaults: { approval: false } })[0].approval).toBe(true);
  expect(fromAiSdk(tools, { tools: { always: { approval: false } } })[0].approval).toBe(false);
  const [, { approval }] = fromAiSdk(tools, { defaults: { approval: ({ n }) => n < 0 } });
  expect(await Promise.all([11, 5, -1].map((n) => approval({ n }, contextOf())))).toEqual([true, false, true]);
});

test("callbacks get the task's context as contextSchema parses it, and none runs where it does not fit", async () => {
  const [{ approval, run }] = fromAiSdk({
    pay: tool({
      ...plain,
      contextSchema: z.object({ limit: z.number(), currency: z.string().default('EUR') }),
      needsApproval: ({ amount }, { context }) => amount > context.limit,
      execute: (_, { context }) => context,
    }),
  });
  const limited = contextOf({ context: { limit: 100 } });
  expect([await approval({ amount: 5_000 }, limited), await approval({ amount: 5 }, limited)]).toEqual([true, false]);
  expect(await run({}, limited)).toEqual({ limit: 100, currency: 'EUR' });
  for (const callback of [approval, run])
    await expect(callback({ amount: 5_000 }, contextOf())).rejects.toThrow(/contextSchema.*limit: is required/);
});

test.each([
  [undefined, {}, 'at-most-once'],
  ['never', {}, 'at-most-once'],
  ['safe', {}, 'at-least-once'],
  [undefined, { defaults: { delivery: 'at-least-once' } }, 'at-least-once'],
  ['never', { defaults: { delivery: 'at-least-once' } }, 'at-most-once'],
  ['never', { tools: { a: { delivery: 'at-least-once' } } }, 'at-least-once'],
])('replay: %s with the options %j is delivered %s', (replay, options, delivery) => {
  expect(fromAiSdk({ a: tool({ ...plain, replay }) }, options)[0].delivery).toBe(delivery);
});

test('a file of version 7 is saved if it is an image, and keeps its address or text', async () => {
  const files = [
    ['image/png', { type: 'data', data: 'AAAA' }],
    ['image', { type: 'data', data: Uint8Array.of(1, 2) }],
    ['application/pdf', { type: 'data', data: new ArrayBuffer(5) }],
    ['image/png', { type: 'url', url: new URL('https://example.com/a.png') }],
    ['text/csv', { type: 'text', text: 'a,b' }],
  ];
  const value = files.map(([mediaType, data]) => ({ type: 'file', mediaType, data }));
  const [{ run }] = fromAiSdk({ a: tool({ ...plain, toModelOutput: () => ({ type: 'content', value }) }) });
  expect(await run({}, contextOf({ saveImage: async ({ data }) => ({ saved: data }) }))).toEqual([
    { saved: 'AAAA' },
    { saved: Uint8Array.of(1, 2) },
    { type: 'file', mediaType: 'application/pdf', omitted: '5 bytes of binary data' },
    ...value.slice(3),
  ]);
});

test('a schema of zod 3 takes a date as text, and one with a set stops the agent from loading', async () => {
  const toolsWith = (field) => fromAiSdk({ a: tool({ ...plain, inputSchema: z3.object({ field }) }) });
  const load = (field) => loadAgents([{ name: 'a', tools: toolsWith(field) }], { taskQueue: 'q' });
  const { input } = (await load(z3.date())).get('a').tools.get('a');
  expect((await validate(input, { field: '2030-01-31' })).value).toEqual({ field: new Date('2030-01-31') });
  await expect(load(z3.array(z3.set(z3.string())))).rejects.toThrow('"set"');
  await expect(load(z3.preprocess((list) => new Set(list), z3.set(z3.string())))).resolves.toBeDefined();
});

test('an iterable that ignores its signal is ended once the call is cancelled', async () => {
  const controller = new AbortController();
  const seen = [];
  async function* execute() {
    try {
      yield 1;
      controller.abort();
      yield 2;
      seen.push('went on');
    } finally {
      seen.push('ended');
    }
  }
  const [{ run }] = fromAiSdk({ a: tool({ ...plain, execute }) });
  await expect(run({}, contextOf({ signal: controller.signal }))).rejects.toThrow('aborted');
  expect(seen).toEqual(['ended']);
});

test('toModelOutput makes the result, so that a model sees no more than it did', async () => {
  const run = (toModelOutput, context) =>
    fromAiSdk({ a: tool({ ...plain, toModelOutput }) })[0].run({ name: 'Ann', pay: 1 }, contextOf(context));
  expect(await run(({ output }) => ({ type: 'text', value: output.name }))).toBe('Ann');
  const value = [
    { type: 'text', text: 'A chart' },
    { type: 'image-data', data: 'AAAA', mediaType: 'image/png' },
    { type: 'file-data', data: 'AAAA', mediaType: 'application/pdf' },
  ];
  expect(
    await run(() => ({ type: 'content', value }), { saveImage: async () => ({ type: 'image', id: 'i1' }) }),
  ).toEqual([
    value[0],
    { type: 'image', id: 'i1' },
    { type: 'file-data', mediaType: 'application/pdf', omitted: '3 bytes of binary data' },
  ]);
});

test.each([
  [() => fromAiSdk({ a: tool(plain) }, { toolApproval: { a: 'user-approval' } }), 'Give each of its rules'],
  [() => fromAiSdk({ a: tool({ ...plain, toolApproval: 'user-approval' }) }), 'Give each of its rules'],
  [() => fromAiSdk([tool(plain)]), 'by name'],
  [() => fromAiSdk(tool(plain)), 'not one tool'],
  [() => fromAiSdk({ a: tool({ inputSchema: z.object({}) }) }), 'has no "execute"'],
  [() => fromAiSdk({ a: { parameters: z.object({}), execute() {} } }), 'inputSchema'],
  [() => fromAiSdk({ a: tool({ ...plain, inputSchema: v.object({}) }) }), 'toStandardJsonSchema'],
  [() => fromAiSdk({ refund: tool(plain) }, { tools: { refnud: { approval: true } } }), 'Did you mean "refund"'],
  [() => fromAiSdk({ a: tool(plain) }, { defaults: { efect: 'read' } }), 'Did you mean "effect"'],
  [() => fromAiSdk({ a: tool(plain) }, { defaults: { effect: 'safe' } }), '"read" or "write"'],
])('a mistake is refused at once: %#', (make, named) => {
  expect(make).toThrow(named);
});
