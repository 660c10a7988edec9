import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { projectForTest } from './project.js';

const config = (memo) => `import { appendFileSync } from 'node:fs';
import { defineAgent, defineTool } from 'ynuo';
import { z } from 'zod';
const pay = defineTool({
  name: 'pay',
  description: 'Pays.',
  input: z.object({ cents: z.number(), memo: z.string() }),
  caps: [{ name: 'all', amount: ({ cents }) => cents, max: 100 }],
  run: ({ cents }) => appendFileSync('calls.log', cents + '\\n'),
});
const steps = [{ id: 'pay', tool: 'pay', args: { cents: '{{inputs.cents}}', memo: ${JSON.stringify(memo)} } }];
export default defineAgent({ name: 'clerk', tools: [pay], templates: [{ name: 't', inputs: { cents: {} }, steps }] });`;

test('dry runs of one command share a cap, and take up no real task that is open', async () => {
  const { ynuo, write, has } = projectForTest({ embedded: true });
  const options = ['--config', write('clerk.mjs', config('Rent')), '--template', 't'];
  await ynuo('start', ...options, '--input', 'cents=1');
  const requests = write('requests.jsonl', '\ufeff{"inputs":{"cents":60}}\r\n\r\n{"inputs":{"cents":60}}\r\n');
  const { code, stdout } = await ynuo('run', '--dry-run', ...options, '--requests', requests);
  expect(stdout).toMatch(
    /planned +pay {"cents":60,"memo":"Rent"}.*cents from inputs.cents.*refused +pay.*cap_exceeded/s,
  );
  expect(stdout).toContain('1 planned, of which 0 need approval, and 1 refused');
  expect([code, has('calls.log')]).toEqual([1, false]);
  const broken = await ynuo('run', '--dry-run', ...options, '--requests', write('bad.jsonl', '{}\n{"inputs":'));
  expect(broken).toMatchObject({ code: 2, stderr: expect.stringContaining('bad.jsonl, line 2') });
});

test('a replay exits with 1 where a write differs, and its page shows markup as text', async () => {
  const { ynuo, write, calls, folder } = projectForTest();
  const before = ['--config', write('before.mjs', config('Rent'))];
  expect((await ynuo('run', ...before, '--template', 't', '--input', 'cents=5')).code).toBe(0);
  expect(await ynuo('replay', ...before, '--since', '7d')).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/^Replayed 1 task: 1 the same/),
  });
  const after = ['--config', write('after.mjs', config('<b>Gift</b>'))];
  const { code, stdout } = await ynuo('replay', ...after, '--json', '--out', 'page.html');
  expect([code, calls()]).toEqual([1, ['5']]);
  expect(JSON.parse(stdout).tasks[0].differences[0].changes).toEqual([
    { argument: 'memo', from: 'Rent', to: '<b>Gift</b>' },
  ]);
  expect(readFileSync(join(folder, 'page.html'), 'utf8')).toContain('&#60;b&#62;Gift');
  const none = await ynuo('replay', ...after, '--until', '2020-01-01');
  expect(none).toMatchObject({ code: 2, stderr: expect.stringContaining('no ended task') });
});
