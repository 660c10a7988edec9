import { expect, onTestFinished, test, vi } from 'vitest';
import { z } from 'zod';
import { loadAgents } from '../../src/define/agents/load-agent.js';
import { validate } from '../../src/platform/schemas/schema.js';
import { chain, modelByRole, nextWait, runTask, startTask } from '../support/harness.js';
import { spy } from '../support/tools.js';

const never = () => new Promise(() => {});
const throwing = () => {
  throw new Error('Out of order');
};
const plan = chain({ id: 'a', tool: 'look' });

test.each([
  ['throws', (context) => context.tenant.model],
  ['rejects', async () => throwing()],
  ['never settles', never],
  ['returns nonsense', () => 7],
])('a model function that %s fails the task, and is named', async (_how, model) => {
  const { result } = await runTask({ model }, { goal: 'Say hello' });
  expect(result.status).toBe('failed');
  expect(result.reason.message).toContain('The "model" function');
});

test('an onAnswerText that throws fails the task, and is named', async () => {
  const { config } = await modelByRole({ text: 'Hello' });
  const { result } = await runTask({ model: config }, { goal: 'Say hello', mode: 'react' }, { onAnswerText: throwing });
  expect(result.reason.message).toContain('The "onAnswerText" function failed: Out of order');
});

test.each([
  [{ resource: { name: async () => throwing(), limit: 1 } }, 'The resource name of look failed'],
  [{ check: async () => throwing() }, 'The "check" function of look failed: Out of order'],
  [{ input: z.object({}).refine(throwing) }, 'refinement or transform failed: Out of order'],
])("a tool's failing callback fails the task, and is named (%#)", async (options, words) => {
  const { result } = await runTask({ tools: [spy('look', options)] }, { plan });
  expect(result.reason.message).toContain(words);
});

test('an approval function that fails asks a person, and is named', async () => {
  const { task } = await startTask({ tools: [spy('look', { approval: throwing })] }, { plan });
  expect(JSON.stringify(await nextWait(task))).toMatch(/approval.{1,3} function of look failed: Out of order/);
});

test('any other fault in an activity ends the task after a few attempts', async () => {
  const { ynuo, agent } = await runTask({}, { plan: chain({ id: 'a', wait: '1ms' }) });
  Object.defineProperty(agent, 'input', { get: throwing });
  const result = await (await ynuo.start({ agent: 'a', plan: chain({ id: 'a', wait: '1ms' }) })).result();
  expect(result).toMatchObject({ status: 'failed', reason: { code: 'unexpected', message: 'Out of order' } });
});

test('a refinement or a tool source that never settles is given up on', async () => {
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
  onTestFinished(() => void vi.useRealTimers());
  const checked = validate(z.string().refine(never), 'a');
  const tools = [{ name: 'slow', load: never, close: never }];
  const loaded = loadAgents([{ name: 'a', tools }], { taskQueue: 'a' }).catch((error) => error.message);
  await vi.advanceTimersByTimeAsync(200_000);
  expect((await checked).problems[0]).toContain('did not end within 30 s');
  expect(await loaded).toContain('"load" function of the tool source "slow" failed');
});
