import { setImmediate as nextTurn } from 'node:timers/promises';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { defineAgent, defineTool, ToolError } from 'ynuo';
import { z } from 'zod';
import { AnswerStream } from '../../../src/agent/answer/answer-stream.js';
import { readMarks } from '../../../src/agent/answer/unmet-mark.js';
import { describeEnding } from '../../../src/cli/output/task.js';
import { modelByRole, nextWait, runTask, startTask } from '../../support/harness.js';

const tool = (name, run, more = {}) =>
  defineTool({ name, description: `Runs ${name}.`, input: z.object({ id: z.number() }), effect: 'read', run, ...more });
const onlySeven = ({ id }) => {
  if (id !== 7) throw new ToolError(`There is no order ${id}`);
  return 'order 7';
};
const tools = [
  tool('find', onlySeven),
  tool('refund', onlySeven, { effect: 'write' }),
  tool('hold', () => 'held', { effect: 'write', compensate: () => {} }),
];
const call = (name, id) => ({ toolCalls: [{ name, args: { id } }] });
const goals = [
  { id: 'a', text: 'The first is done' },
  { id: 'b', text: 'The second is done' },
];
const step = (id, goal, name, order, more = {}) => ({ id, goal, tool: name, args: { id: order }, ...more });
const met = (id) => expect.objectContaining({ id, met: true });
const unmet = (id, why) => expect.objectContaining({ id, met: false, why: expect.stringMatching(why) });

async function run(replies, request, agent = {}) {
  const model = await modelByRole(replies);
  const heard = [];
  const onAnswerText = ({ text, restart }) => (restart ? heard.splice(0) : heard.push(text));
  const options = { tools, model: model.config, ...agent };
  const { result } = await runTask(options, { goal: 'Settle the order', ...request }, { onAnswerText });
  return { result, model, streamed: heard.join('') };
}

describe('in ReAct', () => {
  test.each([
    ["only quoting a tool's error", [call('find', 8)], unmet('goal', /find failed: .*no order 8/)],
    ['a corrected call', [call('find', 8), call('find', 7)], met('goal')],
    ['a failed write, and then a read', [call('refund', 8), call('find', 7)], unmet('goal', /refund failed/)],
  ])('rules judge %s', async (_, calls, expected) => {
    const { result } = await run({ text: [...calls, 'That is all.'] }, { mode: 'react' });
    expect(result).toMatchObject({ status: 'done', goals: [expected], usage: { modelCalls: calls.length + 1 } });
    expect(result.goals[0].text).toBe('Settle the order');
  });

  test("the model's word reaches the goal and the ending, and neither the answer nor the stream", async () => {
    const { result, streamed } = await run({ text: ['I cannot.\n<unmet>It has shipped</unmet>'] }, { mode: 'direct' });
    expect([result.output, streamed, result.goals]).toEqual(['I cannot.', 'I cannot.', [unmet('goal', /has shipped/)]]);
    expect(describeEnding(result, { allEffects: false })).toMatch(/not met:\n.*Settle the order\n.*It has shipped/);
  });
});

describe('a write that was never made', () => {
  const policy = ({ args }) => (args.id === 39 ? { deny: 'Order 39 is not delivered.' } : undefined);
  const input = z.object({ id: z.number(), note: z.string().optional() });
  const decline = ({ id, note }) => {
    if (id === 40 && !note) throw new ToolError('The bank declined it.', { retryable: false });
  };
  const paying = (more) => ({ policy, tools: [tool('pay', decline, { effect: 'write', input, ...more })] });
  const keyed = { once: ({ id }) => id };
  const corrected = { toolCalls: [{ name: 'pay', args: { id: 40, note: 'Urgent' } }] };

  test.each([
    ['denied, and another order is paid', {}, [call('pay', 39), call('pay', 27)], unmet('goal', /not delivered/)],
    ['declined, and another key is paid', keyed, [call('pay', 40), call('pay', 27)], unmet('goal', /declined/)],
    ['declined, and its own key is paid', keyed, [call('pay', 40), corrected], met('goal')],
  ])('was %s', async (_, rules, calls, expected) => {
    const { result } = await run({ text: [...calls, 'Paid.'] }, { mode: 'react' }, paying(rules));
    expect(result).toMatchObject({ status: 'done', goals: [expected], effects: [{ status: 'applied' }] });
  });

  test('was denied, and a revised plan pays another order', async () => {
    const plan = [{ code: ['one = pay({id: 39})'] }, { code: ['two = pay({id: 27})'] }];
    const { result } = await run({ plan, reflection: { action: 'replan' }, text: ['Paid.'] }, {}, paying({}));
    expect(result).toMatchObject({ status: 'done', goals: [unmet('goal', /not delivered/)] });
  });

  test('was rejected, and another key is approved', async () => {
    const model = await modelByRole({ text: [call('pay', 1), call('pay', 2), 'Paid.'] });
    const agent = { ...paying({ ...keyed, approval: true }), model: model.config };
    const { task } = await startTask(agent, { goal: 'Pay both', mode: 'react' });
    const first = await nextWait(task);
    await task.reject(first.id, { by: 'ann' });
    await task.approve((await nextWait(task, [first.id])).id);
    expect(await task.result()).toMatchObject({ status: 'done', goals: [unmet('goal', /ann rejected/)] });
  });
});

describe('in a plan', () => {
  test('the finalizer can say which goal was missed', async () => {
    const plan = { code: ["$goal('The first')", 'find({id: 7})', "$goal('The second')", 'hold({id: 7})'] };
    const { result, streamed } = await run({ plan, text: ['Half.\n<unmet goal="goal_2">Only held</unmet>'] });
    expect([result.output, streamed, result.usage.modelCalls]).toEqual(['Half.', 'Half.', 2]);
    expect(result.goals).toEqual([met('goal'), unmet('goal_2', /Only held/)]);
  });

  test('a failed item counts against its goal alone', async () => {
    const each = step('each', 'b', 'find', '{{item}}', { forEach: [7, 8], onError: 'continue' });
    const { result } = await runTask({ tools }, { plan: { goals, steps: [step('one', 'a', 'find', 7), each] } });
    expect(result.goals).toEqual([met('a'), unmet('b', /Item 1: .*no order 8/)]);
  });

  test('a failed task keeps what it found, and not what it undid', async () => {
    const steps = [
      step('one', 'a', 'find', 7),
      step('two', 'b', 'hold', 7),
      step('three', 'c', 'refund', 8, { requires: ['one', 'two'] }),
    ];
    const { result } = await runTask({ tools }, { plan: { goals: [...goals, { id: 'c', text: 'Refunded' }], steps } });
    expect(result.goals).toEqual([met('a'), unmet('b', /was undone/), unmet('c', /failed/)]);
  });

  test('a revision that makes up for a failed step meets its goal', async () => {
    const plan = [{ code: ['one = find({id: 8})'] }, { code: ['two = find({id: 7})'] }];
    const { result } = await run({ plan, reflection: { action: 'replan' }, text: ['Found.'] });
    expect(result).toMatchObject({ status: 'done', goals: [met('goal')] });
  });

  const ask = { id: 'ask', goal: 'a', wait: { question: 'Go on?' } };
  const waiting = { goals, steps: [ask, step('two', 'b', 'hold', 7, { requires: ['ask'] })] };

  test('a goal whose step was withdrawn is not met', async () => {
    const { task } = await startTask({ tools }, { plan: waiting });
    await nextWait(task);
    await task.replan('Only look.', { plan: { steps: [step('look', 'a', 'find', 7)] } });
    expect((await task.result()).goals).toEqual([met('a'), unmet('b', /"two" was withdrawn/)]);
  });

  test('an aborted task says what never ran', async () => {
    const { task } = await startTask({ tools }, { plan: waiting });
    await nextWait(task);
    await task.abort();
    expect((await task.result()).goals[1]).toEqual(unmet('b', /did not run/));
  });

  test("a sub-agent's shortfall counts against the goal of its order", async () => {
    const model = await modelByRole({ text: [call('find', 8), 'There is no order 8.'] });
    const team = [defineAgent({ name: 'clerk', description: 'Finds.', tools, model: model.config })];
    const steps = [{ id: 'ask', goal: 'a', agent: 'clerk', instruction: 'Find it.', mode: 'react' }];
    const { result } = await runTask({ team, observer: false }, { plan: { goals: [goals[0]], steps } });
    expect(result).toMatchObject({ status: 'done', goals: [unmet('a', /no order 8/)] });
  });
});

test('a mark in the middle of an answer is text', () => {
  for (const reply of ['It says <unmet>x</unmet> on the page.', 'Use the <unmet> tag', 'a < b\n'])
    expect(readMarks(reply)).toEqual({ answer: reply, unmet: [] });
});

test('however a reply arrives, the stream is the answer, with nothing to take back', async () => {
  const pieces = fc.array(fc.constantFrom('Yes', ' ', '\n', '<', '<un', 'met>', '<unmet>', '</unmet>', '<b>'), {
    maxLength: 12,
  });
  const redactor = { mask: async (text) => text, masksPhrases: async () => false };
  const property = fc.asyncProperty(pieces, async (rest) => {
    const heard = [];
    const answerText = { write: (text) => heard.push(text), reset: () => heard.push('!') };
    const stream = new AnswerStream({ answerText, redactor });
    // The padding lets the stream release what precedes it.
    const all = ['So', ...rest, ' '.repeat(100)];
    for (const piece of all) {
      stream.add(piece);
      await nextTurn();
    }
    await stream.end(all.join(''), false);
    const { answer } = readMarks(all.join(''));
    stream.finish(answer);
    expect(heard.join('')).toBe(answer);
  });
  await fc.assert(property, { seed: 1, numRuns: 500 });
});

test('an answer that the planner words can say that the goal was not met, unseen by the reader', async () => {
  const heard = [];
  const model = await modelByRole({
    plan: { code: [], answer: 'I cannot book flights.\n<unmet>No tool books.</unmet>' },
  });
  const serving = { onAnswerText: ({ text }) => void heard.push(text) };
  const { result } = await runTask({ model: model.config }, { goal: 'Book a flight.' }, serving);
  expect([result.output, heard.join('')]).toEqual(['I cannot book flights.', 'I cannot book flights.']);
  expect(result.goals).toMatchObject([{ met: false, why: expect.stringContaining('No tool books.') }]);
});
