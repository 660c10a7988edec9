import { randomUUID } from 'node:crypto';
import { expect, test } from 'vitest';
import { connect } from '../support/harness.js';
import { projectForTest, step } from './project.js';

test('a failed task exits with 1 and cannot steer the terminal; a rerun repeats writes only when told to', async () => {
  const { ynuo, write, calls } = projectForTest();
  const id = randomUUID();
  const steps = [
    step('first', 'pay', { amount: 5 }),
    step('second', 'fail', { message: 'no\x1b[2J luck\x07' }, ['first']),
  ];
  const failed = await ynuo('run', '--plan', write('plan.json', { steps }), '--id', id);
  expect(failed.code).toBe(1);
  expect(failed.stderr).toMatch(/failed +second.*no luck.*undone +pay/s);
  expect([...failed.stderr].filter((character) => character < ' ' && character !== '\n')).toEqual([]);

  const paid = randomUUID();
  await ynuo('run', '--plan', write('plan.json', { steps: [step('only', 'pay', { amount: 7 })] }), '--id', paid);
  const refused = await ynuo('rerun', paid, '--from', 'only');
  expect(refused).toMatchObject({ code: 2, stderr: expect.stringMatching(/pay in step only.*--yes/s) });
  expect(await ynuo('rerun', paid, '--from', 'only', '--yes')).toMatchObject({ code: 0, stdout: 'paid 7\n' });
  expect(calls()).toEqual(['pay 5', 'refund 5', 'pay 7', 'pay 7']);

  const entries = (await ynuo('audit', paid)).stdout
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  expect(entries.map(({ taskId, type }) => [taskId, type])).toEqual([
    [paid, 'tool_call'],
    [paid, 'tool_result'],
  ]);
});

test('after Ctrl-C the next run finishes the task on the embedded server, and leaves a sleeping one be', async () => {
  const { ynuo, start, write, calls } = projectForTest({ embedded: true });
  const steps = [step('first', 'pay', { amount: 5 }), step('second', 'gate', { file: 'open' }, ['first'])];
  const first = start('run', '--plan', write('plan.json', { steps }), '--id', 'order 1');
  await first.says(/running +second/);
  const sleeper = write('sleep.json', { steps: [{ id: 'nap', wait: '2 days' }] });
  expect(await ynuo('start', '--plan', sleeper, '--id', 'sleeper')).toMatchObject({ code: 0, stdout: 'sleeper\n' });
  first.child.kill('SIGINT');
  const stopped = await first.ended;
  expect(stopped).toMatchObject({ code: 130, stderr: expect.stringContaining("ynuo run --id 'order 1'") });
  expect(stopped.stderr).toMatch(/http:\/\/127\.0\.0\.1:\d+\/namespaces\/default\/workflows\/order%201/);
  expect((await ynuo('show', 'order 1')).stderr).toContain('No worker');

  write('open', '');
  const next = await ynuo('run', '--template', 'lookup', '--input', 'code=1234', '--input', 'count=2');
  expect([next.code, JSON.parse(next.stdout)]).toEqual([0, ['1234', 2]]);
  expect(next.stderr).toContain('Task order 1 is done');
  expect(next.stderr).toContain('Task sleeper is still waiting');
  expect(calls()).toEqual(['pay 5']);
});

test("the config's codec hides payloads from the server, and every command reads through it", async () => {
  const { ynuo, write } = projectForTest();
  const config = write(
    'coded.mjs',
    `import { defineAgent, defineTool } from 'ynuo';
     import { z } from 'zod';
     const flip = async (payloads) => payloads.map((payload) => ({ ...payload, data: payload.data?.map((byte) => 255 - byte) }));
     export const dataConverter = { payloadCodecs: [{ encode: flip, decode: flip }] };
     const word = defineTool({ name: 'word', description: 'A word.', effect: 'read', input: z.object({}), run: () => 'swordfish' });
     export default [defineAgent({ name: 'coded', tools: [word] })];`,
  );
  const id = randomUUID();
  const plan = write('plan.json', { steps: [step('say', 'word')] });
  expect(await ynuo('run', '--config', config, '--plan', plan, '--id', id)).toMatchObject({
    code: 0,
    stdout: 'swordfish\n',
  });
  expect(JSON.parse((await ynuo('show', id, '--config', config, '--json')).stdout).result.output).toBe('swordfish');
  const { events } = await (await connect()).temporal.workflow.getHandle(id).fetchHistory();
  const { data } = events.at(-1).workflowExecutionCompletedEventAttributes.result.payloads[0];
  expect(Buffer.from(data).includes('swordfish')).toBe(false);
});
