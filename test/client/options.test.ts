import { expect, test } from 'vitest';
import { createClient } from 'ynuo/client';
import { createTestEnvironment, searchTools } from 'ynuo/testing';
import { gatherInformation, mcpTools, operateProcess, webCollect, writeContent } from 'ynuo/tools';
import { createActivities, createWorker } from 'ynuo/worker';
import { chain, nextWait, startTask } from '../support/harness.js';

const refusalOf = async (call) =>
  (async () => call())().then(
    () => undefined,
    ({ code, message }) => `${code}: ${message}`,
  );
const asking = () => startTask({}, { plan: chain({ id: 'ask', wait: { question: 'Go on?' } }) });

test('an unknown or mistyped option is refused with a suggestion, and the task is left as it was', async () => {
  const { ynuo, task, agent } = await asking();
  const { id } = await nextWait(task);
  const agents = [agent];
  const calls = [
    [() => createClient({ adress: 'a' }), 'Did you mean "address"'],
    [() => ynuo.start({ goal: 'a', taskqueue: 'b' }), 'Did you mean "taskQueue"'],
    [() => ynuo.task(undefined), "a task's ID"],
    [() => ynuo.list({ tenant: 'a' })[Symbol.asyncIterator]().next(), 'Known: open, taskQueue'],
    [() => ynuo.usage({ agent: {} }), 'an agent or its name'],
    [() => task.result({ timeout: 5 }), '"timeout"'],
    [() => task.status({ unmasked: true }), 'Did you mean "unmask"'],
    [() => task.events({ after: '3' }).next(), 'a whole number'],
    [() => task.read('ref', { raw: true }), '"raw"'],
    [() => task.rerun({ from: 'a', confirm: 'no' }), 'true or false'],
    [() => task.replan('a', { steps: [] }), 'Known: plan'],
    [() => task.abort({ rollBack: false }), 'Did you mean "rollback"'],
    [() => task.abort(false), 'an object of options'],
    [() => task.pause({ for: '1h' }), '"for"'],
    [() => task.approve(id, { amount: 200 }), '"amount"'],
    [() => task.reject(id, 'Too dear'), 'an object of options'],
    [() => task.answer(id, 'yes', { from: 'Ann' }), 'Known: by'],
    [() => task.resolve(id, { outcome: 'happened', result: 1 }), '"result"'],
    [() => task.resolve(id, 'happened', { output: 1 }), 'two arguments'],
    [() => createWorker({ agents, taskqueue: 'a' }), 'Did you mean "taskQueue"'],
    [() => createActivities({ agents, databaseURL: 'a' }), 'Did you mean "databaseUrl"'],
    [() => createTestEnvironment({ agents, home: 'a' }), '"home"'],
    [() => searchTools(agent, 'a', { limits: 1 }), 'Did you mean "limit"'],
    [() => webCollect({ allowprivate: true }), 'Did you mean "allowPrivate"'],
    [() => mcpTools({ name: 'a', command: 'a', defaults: { aproval: true } }), 'Did you mean "approval"'],
    [() => gatherInformation({ collect: 'a', arg: {} }), 'Did you mean "args"'],
    [() => writeContent({ maxLength: 5 }), '"maxLength"'],
    [() => operateProcess({ actions: [{ check: { tool: 'a', arg: {} } }] }), 'Did you mean "args"'],
  ];
  for (const [call, words] of calls) expect(await refusalOf(call), String(call)).toContain(words);
  await task.answer(id, 'yes', { by: undefined, other: undefined });
  expect(await task.result()).toMatchObject({ status: 'done', output: 'yes' });
});

test('a command that is too large, or is not JSON, is refused before it is sent', async () => {
  const { task } = await asking();
  const { id } = await nextWait(task);
  const huge = 'x'.repeat(3_000_000);
  const circle = {};
  circle.self = circle;
  const calls = [
    [() => task.answer(id, huge), 'longer than 100000'],
    [() => task.answer(id, huge.slice(0, 100_000)), 'longer than 100000'],
    [() => task.replan(huge), 'longer than 500000'],
    [() => task.replan('a', { plan: { steps: [{ id: 'a', instruction: huge }] } }), 'longer than 500000'],
    [() => task.abort({ reason: huge }), 'longer than'],
    [() => task.reject(id, { reason: huge }), 'longer than'],
    [() => task.resolve(id, { outcome: 'happened', output: 1n }), 'a bigint'],
    [() => task.answer(id, [Number.NaN]), 'NaN'],
    [() => task.answer(id, new Map()), 'a Map'],
    [() => task.answer(id, circle), 'holds itself'],
  ];
  for (const [call, words] of calls) expect(await refusalOf(call)).toMatch(new RegExp(`^invalid_command: .*${words}`));
  await task.answer(id, 'yes');
  expect((await task.result()).status).toBe('done');
});
