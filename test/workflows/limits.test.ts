import { expect, test } from 'vitest';
import { chain, connect, eventsOf, nextWait, runTask, startTask } from '../support/harness.js';
import { spy } from '../support/tools.js';

const nested = (levels) => Array.from({ length: levels }).reduce((inner) => [inner], 1);

test.each([
  ['a long goal', { goal: 'x'.repeat(100_001) }, /goal of 100001 characters, and the limit is 100000/],
  ['a large request', { goal: 'x', inputs: { text: 'x'.repeat(1_500_000) } }, /larger than 1500000 bytes/],
  ['deep inputs', { goal: 'x', inputs: { deep: nested(70) } }, /nested more than 64 levels/],
])('%s is refused before any task starts', async (_, request, message) => {
  const { ynuo, taskQueue } = await connect();
  await expect(ynuo.start({ id: taskQueue, ...request })).rejects.toThrow(message);
  await expect(ynuo.task(taskQueue).status()).rejects.toMatchObject({ code: 'unknown_task' });
});

test.each([
  ['too many steps', { steps: Array.from({ length: 10_001 }, (_, n) => ({ id: `s${n}`, tool: 'use' })) }, /10000/],
  ['too wide a fan-out', chain({ id: 'a', tool: 'many' }, { id: 'b', tool: 'use', forEach: '{{steps.a}}' }), /10000/],
  ['too large a result', chain({ id: 'a', tool: 'huge' }, { id: 'b', tool: 'use' }), /over the limit of 64000000/],
  ['too deep a result', chain({ id: 'a', tool: 'deep' }, { id: 'b', tool: 'use' }), /nested more than 1000 levels/],
])('%s fails the task with the limit, and nothing uses it', async (_, plan, message) => {
  const use = spy('use');
  const sources = { many: () => Array(10_001).fill(1), huge: () => 'x'.repeat(64_000_000), deep: () => nested(1_001) };
  const tools = [use, ...Object.entries(sources).map(([name, run]) => spy(name, { run }))];
  const { result } = await runTask({ tools }, { plan });
  expect(result.reason.message).toMatch(message);
  expect(use.calls).toEqual([]);
});

test('a flood of signals is refused once in the record, and the task still takes an answer', async () => {
  const { task, temporal } = await startTask({}, { plan: chain({ id: 'ask', wait: { question: '?' } }) });
  const wait = await nextWait(task);
  const handle = temporal.workflow.getHandle(task.id);
  for (let batch = 0; batch < 7; batch += 1)
    await Promise.all(Array.from({ length: 20 }, () => handle.signal('resume')));
  await expect(task.pause()).rejects.toMatchObject({ code: 'too_many_commands' });
  await task.answer(wait.id, 'yes');
  expect((await task.result()).output).toBe('yes');
  const codes = (await eventsOf(task)).filter(({ type }) => type === 'refused').map(({ data }) => data.code);
  expect(codes).toEqual([...Array(120).fill('wrong_state'), 'too_many_commands']);
});
