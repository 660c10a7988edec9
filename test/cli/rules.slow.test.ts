import { randomUUID } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { userInfo } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from 'vitest';
import { createClient } from 'ynuo/client';
import { scriptedModel } from 'ynuo/testing';
import { eventually, nextWait } from '../support/harness.js';
import { temporalAddress } from '../support/temporal-address.js';
import { answering, connect } from './mcp/support.js';
import { createProject, step } from './project.js';

const { ynuo, start, startInTerminal, write, calls, folder, remove } = createProject();
write('ynuo.config.ts', readFileSync(new URL('rules.config.ts', import.meta.url), 'utf8'));
const taskQueue = `cli-${randomUUID()}`;
const queue = ['--task-queue', taskQueue];
const address = temporalAddress();
const client = await createClient({ address, taskQueue, home: join(folder, '.ynuo') });
const me = userInfo().username;
let worker = null;

beforeAll(() => {
  worker = start('worker', ...queue);
  return worker.says(/Ready/);
});
afterAll(async () => {
  await client.close();
  remove();
});

const begin = (steps, rest = {}) => client.start({ plan: { steps }, ...rest });
const paying = (invoice) => step('pay', 'pay', { invoice });
const json = async (...args) => JSON.parse((await ynuo(...args, ...queue, '--json')).stdout);
const audit = async (...args) => (await ynuo('audit', ...args)).stdout.trim().split('\n').map(JSON.parse);

test('a filter that is given twice is refused, and halts nothing', async () => {
  const { code, stderr } = await ynuo('halt', '--tool', 'pay', '--tool', 'other', '--reason', 'Incident', ...queue);
  expect([code, stderr, await client.halts()]).toEqual([2, expect.stringContaining('only once'), []]);
});

test('a halt holds a write until it is lifted, show says so, and an MCP caller is not told why', async () => {
  const { id, by } = await json('halt', '--tool', 'pay', '--reason', 'Bank\x1b[2J\nincident');
  const args = ['--cwd', folder, ...queue, '--no-worker'];
  const [declining, answerer] = await Promise.all([
    connect('2026', { args }),
    connect('2026', { args, onForm: answering }),
  ]);
  const { taskId } = await declining.call('payables_held');
  const task = client.task(taskId);
  await eventually(async () => (await task.status()).warning?.code === 'halted');

  const [halts, shown, report] = await Promise.all([
    ynuo('halts', ...queue),
    ynuo('show', taskId),
    answerer.call('get_task', { taskId, waitSeconds: 0 }),
  ]);
  expect(by).toBe(me);
  expect(halts.stdout).toMatch(new RegExp(`${id} +writes of the tool "pay" .* Bank incident\n$`));
  expect(shown.stdout).toMatch(/Where it stands:\n +held +Writes are halted: Bank/);
  expect(halts.stdout + shown.stdout + shown.stderr).not.toContain('\x1b');
  expect(report).toMatchObject({ warning: { code: 'halted' }, waitingFor: [] });
  expect(JSON.stringify(report)).not.toContain('incident');

  expect((await ynuo('lift', id, ...queue)).code).toBe(0);
  expect((await task.result()).status).toBe('done');
  const ofNoTask = (await audit()).filter((entry) => !('taskId' in entry));
  expect(ofNoTask.map(({ type }) => type)).toEqual(['halt', 'lift']);
});

test('a key keeps all its digits when it is looked up and freed, and a write in doubt is settled', async () => {
  const invoice = '12345678901234567891';
  const key = ['--tool', 'pay', '--key', `["acme", ${invoice}]`];
  const [paid, lost] = await Promise.all([begin([paying(invoice)]), begin([paying('lost')])]);
  const { id, requestId } = await nextWait(lost);
  await lost.resolve(id, 'skip');
  await Promise.all([paid.result(), lost.result()]);
  const again = await begin([paying(invoice)]);
  await again.result();

  const [ofKey, ofCap, all, half, shown, doubted] = await Promise.all([
    json('reservations', ...key),
    json('reservations', '--cap', 'daily', '--by', invoice),
    ynuo('reservations', ...queue),
    ynuo('reservations', '--tool', 'pay'),
    ynuo('show', again.id),
    ynuo('show', lost.id),
  ]);
  expect(ofKey.writes).toMatchObject([{ taskId: paid.id, status: 'applied' }]);
  expect(ofCap.caps).toMatchObject([{ by: invoice, used: 5 }]);
  expect(all.stdout).toMatch(new RegExp(`daily +lost +5 +100 +1d\n.*${requestId} +unknown`, 's'));
  expect(half).toMatchObject({ code: 2, stderr: expect.stringContaining('--key') });
  expect(shown.stdout).not.toContain('was not undone');
  expect(doubted.stdout).toMatch(/Writes:\n +unknown +pay.*Where it ended:\n +unknown/s);

  const ends = await Promise.all([
    ynuo('free', ...key, ...queue, '--by', 'Ada'),
    ynuo('settle', requestId, 'happened', ...queue, '--reason', 'On the statement'),
  ]);
  expect(ends).toMatchObject([{ code: 0 }, { code: 0 }]);
  // The result was fixed at the task's end, and `show` follows the ledger.
  const [result, settled] = await Promise.all([lost.result(), ynuo('show', lost.id)]);
  expect(result.effects).toMatchObject([{ status: 'unknown' }]);
  expect(settled.stdout).toMatch(/Writes:\n +applied +pay/);
  expect(settled.stdout).not.toContain('Where it ended');
  expect((await audit()).slice(-2)).toEqual(
    expect.arrayContaining([
      expect.objectContaining({ type: 'freed', data: expect.objectContaining({ by: 'Ada' }) }),
      expect.objectContaining({ type: 'tool_outcome', message: `pay: happened, by ${me}: On the statement` }),
    ]),
  );
});

test('approve says who is still needed until the request is closed', async () => {
  const task = await begin([step('wire', 'wire', { permission: 'finance' })], { principal: { id: 'ann' } });
  await nextWait(task);
  const approve = (by, ...rest) => ynuo('approve', task.id, '--by', by, '--permission', 'finance', ...rest);
  const needs = 'Approved by bob. It needs 1 more person with the permission finance, other than ann.';
  expect(await Promise.all([approve('ann'), approve('bob', '--reason', 'Checked')])).toMatchObject([
    { code: 2, stderr: expect.stringContaining('someone else must approve') },
    { code: 0, stderr: expect.stringContaining(`still open. ${needs}`) },
  ]);
  const [shown, waiting] = await Promise.all([ynuo('show', task.id), ynuo('waiting', ...queue)]);
  for (const { stdout } of [shown, waiting]) expect(stdout).toContain(needs);
  expect(shown.stdout).toMatch(/ynuo approve .* --by 'YOUR NAME' --permission finance/);
  expect((await approve('cy')).stderr).toContain('The request is closed.');
  expect((await task.result()).output).toBe('bob Checked, cy');
  expect((await audit(task.id)).map(({ type }) => type)).toEqual(['approved', 'approved', 'tool_call', 'tool_result']);
});

test("run's prompt asks once, and then leaves the request to others", async () => {
  const steps = [step('a', 'wire'), step('b', 'wire', { permission: 'finance' }, ['a'])];
  const run = startInTerminal('run', '--plan', write('plan.json', { steps }));
  await run.says(/It needs 2 people.*Approve\?/s);
  run.child.stdin.write('yes\n');
  const [, id, first] = await run.says(/It needs 1 more person.*?ynuo approve (\S+) (\S+) /s);
  await client.task(id).approve(first, { by: 'bob' });
  const [, second] = await run.says(/ynuo approve \S+ (\S+) --by 'YOUR NAME' --permission finance/);
  for (const by of ['bob', 'cy']) await client.task(id).approve(second, { by, permissions: ['finance'] });
  const { code, stderr } = await run.ended;
  expect([code, stderr.match(/Approve\?/g).length]).toEqual([0, 1]);
});

test('chat leaves a request open that needs someone else, and ends with its input', async () => {
  const model = await scriptedModel(() => ({ toolCalls: [{ name: 'wire', args: {} }] }));
  onTestFinished(model.close);
  vi.stubEnv('OPENAI_BASE_URL', model.url);
  vi.stubEnv('YNUO_MODEL', 'scripted');
  const chat = startInTerminal('chat', '--mode', 'react', '--task-queue', `chat-${randomUUID()}`);
  chat.child.stdin.write('Wire it\n');
  await chat.says(/Approve\?/);
  chat.child.stdin.end('yes\nyes\n');
  expect(await chat.ended).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/1 more person.*ynuo approve .*has approved already.*still waiting/s),
  });
});

test('a filter lists the tasks and their writes, and touches only those, after a yes', async () => {
  const principal = { id: randomUUID() };
  const filter = ['--principal', principal.id];
  const open = async (invoice) => {
    const task = await begin([paying(invoice), { id: 'ask', wait: { question: 'More?' }, requires: ['pay'] }], {
      principal,
    });
    await nextWait(task);
    return task;
  };
  const [kept, ending] = await Promise.all([open('kept'), open('ending')]);
  await eventually(async () => (await ynuo('list', '--open', ...filter)).stdout.trim().split('\n').length === 3);
  const [unasked, both] = await Promise.all([ynuo('abort', ...filter), ynuo('abort', kept.id, '--all')]);
  expect(unasked).toMatchObject({ code: 2, stderr: expect.stringMatching(/undo.*applied +pay.*Nothing was touched/s) });
  expect(both).toMatchObject({ code: 2, stderr: expect.stringContaining('Give either') });
  expect((await ynuo('pause', ...filter, '--yes')).stdout).toBe('Paused 2 tasks.\n');
  expect((await ynuo('resume', ...filter, '--yes')).stdout).toBe('Resumed 2 tasks.\n');

  const abort = startInTerminal('abort', ...filter);
  await abort.says(/Really abort 2 tasks\?/);
  await ending.abort({ rollback: false });
  const [later] = await Promise.all([open('later'), ending.result()]);
  abort.child.stdin.write('yes\n');
  expect(await abort.ended).toMatchObject({ code: 0, stdout: 'Sent the abort to 1 task. 1 had ended, or begun to.\n' });
  await kept.result();
  expect(calls().filter((line) => line.startsWith('refund'))).toEqual(['refund kept']);
  expect((await later.status()).state).toBe('waiting_input');
});

test('with no worker, a misspelled name still halts, and the right one is suggested', async () => {
  worker.child.kill('SIGKILL');
  await worker.ended;
  const halt = (...filter) => ynuo('halt', ...filter, '--reason', 'Incident', ...queue);
  expect(await Promise.all([halt('--agent', 'payable'), halt('--tool', 'wires')])).toMatchObject([
    { code: 0, stderr: expect.stringContaining('Did you mean "payables"?') },
    { code: 0, stderr: expect.stringContaining('Did you mean "wire"?') },
  ]);
  expect(await client.halts()).toHaveLength(2);
});
