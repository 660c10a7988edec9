import { afterAll, expect, test } from 'vitest';
import { createProject, step } from './project.js';

const { ynuo, start, write, remove } = createProject();
afterAll(remove);

test('without a terminal, run prints the commands that settle each request, and they do', async () => {
  const steps = [
    { id: 'ask', wait: { question: 'How much?' } },
    step('send', 'pay', { amount: '{{steps.ask}}' }),
    step('tell', 'fax', {}, ['send']),
  ];
  const run = start('run', '--plan', write('plan.json', { steps }));
  const [, id, question] = await run.says(/How much\?.*ynuo answer (\S+) (\S+) /s);
  expect((await ynuo('answer', id, question, '250')).code).toBe(0);

  await run.says(/"amount": 250.*ynuo approve/s);
  expect((await ynuo('show', id)).stdout).toMatch(/waiting_input.*"amount": 250.*ynuo approve .*ynuo reject /s);
  expect((await ynuo('approve', id, '--by', 'Ada')).code).toBe(0);

  await run.says(/ynuo resolve/);
  expect((await ynuo('resolve', id, 'happened', '--output', 'sent')).code).toBe(0);
  expect(await run.ended).toMatchObject({ code: 0, stdout: 'sent\n' });
  expect((await ynuo('show', id)).stdout).toMatch(/Ada approved.*applied +pay.*Output:\nsent/s);
});
