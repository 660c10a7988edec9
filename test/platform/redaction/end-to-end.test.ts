import { expect, onTestFinished, test } from 'vitest';
import { defineAgent, defineTool, ToolError } from 'ynuo';
import { scriptedModel } from 'ynuo/testing';
import { z } from 'zod';
import { eventsOf, historiesOf, serve } from '../../support/harness.js';

const inResult = 'plainlooking-7f3a9c';
const inError = ['sk', 'live', 'Zq81Lm02Xv93Bn74Kd65'].join('_');

/** Every text of a history, with its payloads decoded. */
function textsIn(value) {
  if (value instanceof Uint8Array) return [Buffer.from(value).toString()];
  if (typeof value === 'string') return [value];
  return value && typeof value === 'object' ? Object.values(value).flatMap(textsIn) : [];
}

test("a secret in a tool's result or error reaches only the tool that asks for it", async () => {
  const received = {};
  const tool = (name, run, rest = {}) =>
    defineTool({ name, description: `Runs ${name}.`, effect: 'read', input: z.looseObject({}), run, ...rest });
  const receiving = (name) => (args) => {
    received[name] = args;
    return `Signed in with ${args.with}`;
  };
  let attempts = 0;
  const tools = [
    tool('read_account', () => ({ user: 'ann', password: inResult })),
    tool('charge', () => {
      attempts += 1;
      throw attempts === 1
        ? new Error(`Timeout for ${inError}`)
        : new ToolError(`The key ${inError} is refused`, { retryable: false });
    }),
    tool('sign_in', receiving('sign_in'), { unmask: true }),
    tool('post', receiving('post'), { unmask: false }),
  ];
  const call = (name, args = {}) => ({ name, args });
  const model = await scriptedModel([
    { toolCalls: [call('read_account')] },
    { toolCalls: [call('charge')] },
    { toolCalls: [call('sign_in', { with: '[SECRET_1] [SECRET_2]' }), call('post', { with: '[SECRET_1]' })] },
    'I signed in with [SECRET_1].',
  ]);
  onTestFinished(() => model.close());
  const { ynuo, temporal } = await serve(defineAgent({ name: 'shop', tools, model: model.config }));

  const task = await ynuo.start({ goal: 'Sign in.', mode: 'react' });
  const result = await task.result();

  expect(result).toMatchObject({ status: 'done', output: 'I signed in with [SECRET_1].' });
  expect(received).toEqual({ sign_in: { with: `${inResult} ${inError}` }, post: { with: '[SECRET_1]' } });
  const places = {
    requests: model.requests,
    history: await historiesOf(temporal, result.taskId),
    log: await eventsOf(task),
  };
  for (const [place, content] of Object.entries(places)) {
    const text = textsIn(content).join('\n');
    expect(text, place).toContain('The key [SECRET_2] is refused');
    expect(text, place).not.toContain(inResult);
    expect(text, place).not.toContain(inError);
  }
});
