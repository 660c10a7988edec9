import { onTestFinished } from 'vitest';
import { takeTurn } from '../../../src/agent/react/take-turn.js';
import { countTokens } from '../../../src/platform/model/tokens.js';
import { scriptedModel } from '../../../src/testing/scripted-model.js';
import { taskContextFor } from '../../support/task-context.js';

export const tool = (name, run = () => 'ok', more = {}) => ({
  name,
  description: `The ${name} tool.`,
  input: { type: 'object' },
  effect: 'read',
  run,
  ...more,
});

export const call = (name, args = {}, id = undefined) => ({ toolCalls: [{ name, args, id }] });

export async function modelFrom(script) {
  const model = await scriptedModel(script);
  onTestFinished(() => model.close());
  return model;
}

/** Each message's text as a model reads it, with the other fields and the tools as JSON. */
export const tokensSent = ({ body }) =>
  body.messages.reduce(
    (total, { content, ...fields }) => total + countTokens(content ?? '') + countTokens(JSON.stringify(fields)),
    countTokens(JSON.stringify(body.tools ?? [])),
  );
export const toolMessages = ({ body }) => body.messages.filter(({ role }) => role === 'tool');

/** About 4 KB of prose that differs for each number. */
export const page = (n) =>
  Array.from(
    { length: 62 },
    (_, line) => `Page ${n}, line ${line}: the stock of item ${n * 63 + line} was counted again on Monday.`,
  ).join('\n');

/** Whether each call is followed by its result, and each result preceded by its call. */
export function callsArePaired({ body }) {
  let open = [];
  for (const message of body.messages) {
    if (message.role === 'tool') {
      if (open.shift() !== message.tool_call_id) return false;
    } else if (open.length > 0) return false;
    else open = (message.tool_calls ?? []).map(({ id }) => id);
  }
  return open.length === 0;
}

/** Takes a step's turns until it ends, running its calls as the workflow would. A thrown error is a wrong call. */
export async function runStep(
  script,
  { agent = {}, config = {}, record = {}, request = {}, results = {}, heard } = {},
) {
  const model = await modelFrom(script);
  const task = await taskContextFor(
    { name: 'worker', model: { ...model.config, ...config }, ...agent },
    { goal: 'Count the stock', ...record },
  );
  if (heard) task.runtime.onAnswerText = (update) => heard.push(update);
  const values = {};
  for (const [id, value] of Object.entries(results)) values[`steps.${id}`] = await task.save(value);

  const first = {
    task: task.record.key,
    scope: { values },
    background: { answers: [], droppedTools: [] },
    position: 'work/0',
    round: 0,
    outcomes: [],
    deviations: [],
    isAnswer: false,
    ...request,
    step: { id: 'work', instruction: 'Look at the shelves.', ...request.step },
  };
  const inputs = [first];
  const made = [];
  for (;;) {
    const turn = await takeTurn(task, inputs.at(-1));
    if (turn.kind !== 'calls') {
      const value = turn.kind === 'answer' ? await task.load(turn.value) : undefined;
      return { turn, value, made, task, inputs, requests: model.requests };
    }
    const outcomes = [];
    for (const { tool: name, args } of turn.calls) {
      made.push([name, await task.load(args)]);
      try {
        outcomes.push({ kind: 'ok', value: await task.save(task.agent.tools.get(name).run(made.at(-1)[1])) });
      } catch ({ message }) {
        outcomes.push({ kind: 'failed', wrong: true, reason: { code: 'tool_failed', message } });
      }
    }
    const round = inputs.length;
    inputs.push({ ...first, position: `work/${round}`, round, previous: turn.turn, outcomes, deviations: [] });
  }
}
