import { onTestFinished } from 'vitest';
import { learn } from '../../../src/agent/task/learn.js';
import { scriptedModel } from '../../../src/testing/scripted-model.js';
import { taskContextFor } from '../../support/task-context.js';

export async function modelThat(script) {
  const model = await scriptedModel(script);
  onTestFinished(() => model.close());
  return model;
}

/** Opens tasks one after another on one store. */
export async function tasksOf(agent) {
  const { store } = await taskContextFor(agent);
  let clock = Date.now();
  return (record = {}, changes = {}) =>
    taskContextFor({ ...agent, ...changes }, { startedAt: clock++, ...record }, store);
}

/** Ends a task twice, as a retried activity would. */
export async function end(task, { plan = { steps: [] }, status = 'done', answers = [], ...rest } = {}) {
  const ended = {
    task: task.record.key,
    steps: plan.steps.map((step) => ({ step, status: 'completed' })),
    goals: plan.goals,
    output: plan.output,
    scope: { values: {} },
    background: { answers, droppedTools: [] },
    deviations: [],
    ending: { status },
    needsAnswer: false,
    revisions: 0,
    untrusted: false,
    ...rest,
  };
  await learn(task, ended);
  await learn(task, ended);
}

const text = { type: 'string' };
const tool = (name, effect, properties, rest = {}) => ({
  name,
  description: `Runs ${name.replace('_', ' ')}.`,
  effect,
  input: { type: 'object', properties },
  run: (args) => args,
  ...rest,
});

export const tools = [
  tool('get_order', 'read', { orderId: text, action: text, format: { enum: ['short', 'full'] } }),
  tool('get_weather', 'read', { city: text, country: text }),
  tool('search', 'read', { query: text, limit: { type: 'integer' }, page: { type: 'integer' } }),
  tool('fetch_page', 'read', { url: text }),
  tool('read_ledger', 'read', { orderId: text }, { permissions: ['ledger'] }),
  tool('refund_order', 'write', { orderId: text }),
];

export const planOf = (...steps) => ({
  goals: [{ id: 'g', text: 'Do what was asked' }],
  steps: steps.map((step, index) => ({ id: `s${index}`, goal: 'g', ...step })),
});
