import { randomUUID } from 'node:crypto';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { connect, eventually, nextWait, reaches } from '../support/harness.js';
import { createProject, step } from './project.js';

const { ynuo, start, write, calls, remove } = createProject();
const taskQueue = `cli-${randomUUID()}`;

beforeAll(() => start('worker', '--task-queue', taskQueue).says(/Ready/));
afterAll(remove);

async function startTask(...steps) {
  return (await connect()).ynuo.start({ plan: { steps }, taskQueue });
}

test.each([
  ['typed.json', { steps: [step('look', 'gate', { file: '{{inputs.file}}' })] }],
  ['typed.yaml', 'steps:\n- id: look\n  tool: gate\n  args:\n    file: |\n      {{inputs.file}}\n'],
])("an input that %s passes to a tool is read as that tool's schema says", async (name, content) => {
  const plan = write(name, content);
  expect(await ynuo('run', '--plan', plan, '--input', `file=${write('1042', '')}`)).toMatchObject({ code: 0 });
});

test('--no-input fails where the task would wait, and goes together with --input', async () => {
  const plan = write('ask.json', { steps: [{ id: 'ask', wait: { question: '{{inputs.what}}' } }] });
  const { code, stdout } = await ynuo('run', '--plan', plan, '--input', 'what=Why?', '--no-input', '--json');
  expect([code, JSON.parse(stdout).status]).toEqual([1, 'failed']);
});

test('with several requests one has to be named, and a rejected call is not made', async () => {
  const task = await startTask(step('a', 'pay', { amount: 101 }), step('b', 'pay', { amount: 102 }));
  const first = await nextWait(task);
  await nextWait(task, [first.id]);
  expect(await ynuo('approve', task.id)).toMatchObject({ code: 2, stderr: expect.stringContaining(first.id) });
  expect((await ynuo('reject', task.id, first.id, '--reason', 'too dear')).code).toBe(0);
  expect((await task.result()).effects).toEqual([]);
});

test('pause, resume and replan steer a task, and a wrong command is refused', async () => {
  const task = await startTask(
    step('hold', 'gate', { file: 'open' }),
    step('old', 'fail', { message: 'old' }, ['hold']),
  );
  await reaches(task, 'executing');
  expect(await ynuo('resume', task.id)).toMatchObject({ code: 2, stderr: expect.stringContaining('not paused') });
  expect((await ynuo('pause', task.id)).code).toBe(0);
  await reaches(task, 'paused');
  const plan = write('new.yaml', 'steps:\n  - { id: new, tool: echo, args: { value: revised } }');
  expect((await ynuo('replan', task.id, '--plan', plan)).code).toBe(0);
  write('open', '');
  expect((await ynuo('resume', task.id)).code).toBe(0);
  expect(await task.result()).toMatchObject({ status: 'done', output: 'revised' });
});

test('abort --keep-writes undoes nothing, and list shows the ending', async () => {
  const task = await startTask(step('a', 'pay', { amount: 9 }), {
    id: 'b',
    requires: ['a'],
    wait: { question: 'More?' },
  });
  await nextWait(task);
  expect((await ynuo('abort', task.id, '--keep-writes')).code).toBe(0);
  expect(await task.result()).toMatchObject({ status: 'aborted', effects: [{ status: 'applied' }] });
  expect(calls()).not.toContain('refund 9');
  const listed = async () => (await ynuo('list', '--task-queue', taskQueue)).stdout;
  await expect.poll(listed, { timeout: 60_000 }).toMatch(new RegExp(`${task.id} +aborted +clerk`));
});

test('an unknown task or namespace gives one message', async () => {
  expect(await ynuo('show', 'nothing')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('no task "nothing"'),
  });
  const other = createProject({ embedded: true });
  other.write('.env', `TEMPORAL_ADDRESS=${(await connect()).address}\nTEMPORAL_NAMESPACE=typo`);
  const refused = await other.ynuo('run', '--template', 'lookup', '--input', 'code=a').finally(other.remove);
  expect(refused).toMatchObject({ code: 2, stderr: expect.stringContaining('no namespace "typo"') });
});

test('waiting lists a plan and a call, approve takes other arguments, and emit ends a wait', async () => {
  const steps = [step('a', 'pay', { amount: 300 }), { id: 'b', requires: ['a'], wait: { event: 'done' } }];
  const id = `taking-part-${randomUUID()}`;
  const options = ['--task-queue', taskQueue, '--id', id, '--principal', id, '--approve-plan'];
  await ynuo('start', '--plan', write('event.json', { steps }), ...options);
  const listed = (kind) =>
    eventually(async () =>
      (await ynuo('waiting', '--principal', id)).stdout.match(new RegExp(`${id} +\\S+ +${kind} `)),
    );
  await listed('plan');
  expect((await ynuo('approve', id)).code).toBe(0);
  await listed('approval');
  const refused = await ynuo('approve', id, '--args', '{"amount":"many"}');
  expect(refused).toMatchObject({ code: 2, stderr: expect.stringContaining('amount') });
  expect((await ynuo('approve', id, '--args', '{"amount":207}')).code).toBe(0);
  const wrong = write('wrong.json', { steps: [step('c', 'no_such_tool', {})] });
  expect(await ynuo('replan', id, '--plan', wrong)).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('no_such_tool'),
  });
  expect((await ynuo('emit', id, 'done', '{"by":"bank"}')).code).toBe(0);
  expect((await (await connect()).ynuo.task(id).result()).output).toEqual({ by: 'bank' });
  expect(calls()).toContain('pay 207');
});
