import { toStandardJsonSchema } from '@valibot/to-json-schema';
import { dynamicTool, jsonSchema, tool, zodSchema } from 'ai';
import { type } from 'arktype';
import * as v from 'valibot';
import { expect, test } from 'vitest';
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
