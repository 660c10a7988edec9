import { describe, expect, test } from 'vitest';
import { defineAgent } from 'ynuo';
import { chain, modelByRole, runTask } from '../../support/harness.js';
import { spy } from '../../support/tools.js';

const sales = () => spy('sales', { run: () => ({ units: 1200 }) });
const lookUp = { text: 'My private reasoning.', toolCalls: [{ name: 'sales', args: {} }] };

/** Fails whatever the rules point out, as an attentive model would. */
function trustingTheRules({ text }) {
  const [, pointedOut] = text.split('In the result, but in no evidence');
  return pointedOut?.includes('1,500')
    ? { verdict: 'fail', findings: ['1,500 is in no evidence.'] }
    : { verdict: 'pass' };
}

describe.each([
  [
    'a single agent',
    (executor, observer) => [
      { tools: [sales()], model: executor, observer },
      { goal: 'Report sales', mode: 'react' },
    ],
  ],
  [
    'a team',
    (executor, observer) => [
      { team: [defineAgent({ name: 'analyst', tools: [sales()], model: executor })], observer },
      {
        goal: 'Report sales',
        plan: chain({ id: 'report', agent: 'analyst', mode: 'react', instruction: 'Report sales.' }),
      },
    ],
  ],
])('the observer of %s', (_, setUp) => {
  async function run(text, observation, limits = {}) {
    const [executor, watcher] = [await modelByRole({ text }), await modelByRole({ observation })];
    const [agent, request] = setUp(executor.config, { model: watcher.config });
    return { executor, watcher, ...(await runTask(agent, { ...request, limits })) };
  }

  test('catches a planted false figure, which is corrected, and never sees the reasoning', async () => {
    const { result, executor, watcher } = await run(
      [lookUp, 'We sold 1,500 units.', 'We sold 1,200 units.'],
      trustingTheRules,
    );
    expect(result).toMatchObject({
      status: 'done',
      output: 'We sold 1,200 units.',
      verification: { status: 'verified', findings: [] },
    });
    expect(executor.requests[2].text).toContain('1,500 is in no evidence.');
    expect(JSON.stringify(watcher.requests)).not.toContain('private reasoning');
  });

  test('degrades a result that stays wrong to unverified, with the findings', async () => {
    const { result } = await run((_, n) => (n === 0 ? lookUp : 'We sold 1,500 units.'), trustingTheRules, {
      maxRevisions: 1,
    });
    expect(result).toMatchObject({
      status: 'done',
      output: 'We sold 1,500 units.',
      verification: { status: 'unverified' },
    });
    expect(result.verification.findings[0]).toContain('1,500 is in no evidence.');
  });

  test('never counts as a pass when it is down', async () => {
    const { result, executor } = await run([lookUp, 'We sold 1,200 units.'], {
      status: 401,
      body: { error: { message: 'Bad key' } },
    });
    expect(result).toMatchObject({ status: 'done', verification: { status: 'unverified' } });
    expect(executor.requests).toHaveLength(2);
  });
});
