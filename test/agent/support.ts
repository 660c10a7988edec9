import { randomUUID } from 'node:crypto';
import { onTestFinished } from 'vitest';
import { z } from 'zod';
import { defineAgent } from '../../src/define/agents/define-agent.js';
import { defineTool } from '../../src/define/tools/define-tool.js';
import { scriptedModel } from '../../src/testing/scripted-model.js';
import { taskContextFor } from '../support/task-context.js';

export function tool(name, shape, options = {}) {
  return defineTool({
    name,
    description: `Runs ${name}.`,
    input: z.object(shape),
    effect: 'read',
    run: () => null,
    ...options,
  });
}

export const tools = [
  tool('find_order', { id: z.number() }, { output: z.object({ total: z.number(), email: z.string() }) }),
  tool('search_orders', { query: z.string() }),
  tool('send_mail', { to: z.string(), text: z.string() }, { effect: 'write' }),
];

export const background = { answers: [], droppedTools: [] };
export const goals = [{ id: 'g', text: 'Settle the order' }];

/** A task whose model answers from `script`, where a plain object stands for a JSON reply. Without one, it has no model. */
export async function setUp(script, { agent = {}, record = {}, window = 8_192 } = {}) {
  const wrap = (reply) => (typeof reply === 'string' || 'status' in reply ? reply : { json: reply });
  const model =
    script && (await scriptedModel(Array.isArray(script) ? script.map(wrap) : (...args) => wrap(script(...args))));
  if (model) onTestFinished(() => model.close());
  const definition = defineAgent({
    name: 'support',
    tools,
    ...(model && { model: { ...model.config, window } }),
    ...agent,
  });
  const task = await taskContextFor(definition, { goal: 'Settle order 7', ...record });
  const decisions = async () =>
    (await task.store.events.read(task.record.root)).filter(({ type }) => type === 'decision').map(({ data }) => data);
  return { task, requests: model?.requests ?? [], decisions };
}

/** Each row is a step, its status and its result. */
export function progress(rows, more = {}) {
  const results = rows
    .filter((row) => row.length > 2)
    .map(([step, , result]) => [`steps.${step.id}`, { inline: result }]);
  const steps = rows.map(([step, status]) => ({
    step,
    status,
    ...(status === 'failed' && { error: { code: 'tool_failed', message: `${step.id} broke` } }),
  }));
  return {
    position: 'p',
    steps,
    goals,
    scope: { values: Object.fromEntries(results) },
    background,
    deviations: [],
    ...more,
  };
}

export async function recordCall(task, { args, output, ...entry }) {
  const call = {
    requestId: randomUUID(),
    task: task.record.key,
    path: '',
    stepId: 'earlier',
    fingerprint: randomUUID(),
    effect: 'read',
    state: 'done',
    version: 0,
    sequence: 0,
    args: await task.save(args),
    output: await task.save(output),
    ...entry,
  };
  await task.store.ledger.save(task.record, call, { type: 'call', message: call.tool });
}

export const tooLong = {
  status: 400,
  body: { error: { code: 'context_length_exceeded', message: 'The maximum context length was exceeded.' } },
};
