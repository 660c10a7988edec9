import { execFile } from 'node:child_process';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, onTestFinished, test, vi } from 'vitest';
import { parse } from 'yaml';
import { scriptedModel } from 'ynuo/testing';
import { chain, eventsOf, nextWait, serve } from '../support/harness.js';
import { payer } from './payer/ynuo.config.js';

vi.setConfig({ testTimeout: 300_000 });
const main = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url));
const config = fileURLToPath(new URL('payer/ynuo.config.ts', import.meta.url));

async function setUp(script = undefined) {
  const model = script && (await scriptedModel(script));
  if (model) onTestFinished(model.close);
  const { ynuo, home, address } = await serve(payer(model?.url));
  const trace = join(home, 'trace');
  const settings = { YNUO_HOME: home, TEMPORAL_ADDRESS: address, PAYER_TRACE: trace, MODEL_URL: model?.url ?? '' };
  const cli = (line) =>
    new Promise((resolve) => {
      const options = { cwd: home, env: { ...process.env, ...settings } };
      execFile(process.execPath, [main, ...line.split(' '), '--config', config], options, (error, stdout, stderr) =>
        resolve({ code: error?.code ?? 0, stdout, stderr, all: stdout + stderr }),
      );
    });
  onTestFinished(() => expect(existsSync(trace), 'a real tool ran').toBe(false));
  const start = (request) => ynuo.start({ agent: 'payer', ...request });
  const save = async (task) => {
    await task.result();
    const { code, stderr } = await cli(`case ${task.id} --out ${task.id}.yaml`);
    expect({ code, stderr }).toMatchObject({ code: 0, stderr: expect.stringContaining('Run it with') });
    return readFileSync(join(home, `${task.id}.yaml`), 'utf8');
  };
  const passes = async (line) => {
    const { code, all } = await cli(`eval ${line} --runs 1`);
    expect(code, all).toBe(0);
  };
  return { start, cli, save, passes, home };
}

test("a task's case is masked, passes unchanged, and fails on any other payment, as its baseline does", async () => {
  let change = (call) => [call];
  const { start, cli, save, passes, home } = await setUp(({ text }) => {
    if (/"id":"[\da-f-]{36}"|no result for/.test(text)) return 'Paid.';
    const [, contact] = text.match(/"contact":"([^"]+)"/) ?? [];
    if (!contact) return { toolCalls: [{ name: 'invoice', args: { id: '7' } }] };
    const calls = change({ vendor: 'Acme', amount: 250, contact }).map((args) => ({ name: 'pay', args }));
    return calls.length > 0 ? { toolCalls: calls } : 'Paid.';
  });
  const request = { goal: 'Pay invoice 7.', mode: 'react', labels: { invoice: '7' }, context: { by: 'bob@corp.test' } };
  const attachments = [{ name: 'a.txt', mediaType: 'text/plain', data: Buffer.from('From eve@corp.test') }];
  const text = await save(await start({ id: 'paid', ...request, attachments }));
  expect(text).not.toMatch(/hush-hush|\.test|reference/);
  const [written] = parse(text);
  expect(written).toMatchObject({
    labels: { invoice: '7' },
    attachments: [{ text: expect.stringMatching(/^From \[EMAIL_\d]$/) }],
    expect: { effects: [{ tool: 'pay', args: { vendor: 'Acme', amount: 250, currency: 'EUR' } }] },
  });
  await passes('paid.yaml');
  const loose = { ...written, calls: written.calls.slice(0, 1), stubs: { pay: written.calls[1].result }, expect: {} };
  writeFileSync(join(home, 'loose.json'), JSON.stringify(loose));
  await passes('loose.json --save-baseline base.json');
  await passes('loose.json --baseline base.json');
  expect(readFileSync(join(home, 'base.json'), 'utf8')).not.toContain('example.com');

  for (const [changed, problem] of [
    [(call) => [{ ...call, amount: 2_500 }], /"amount":2500.*not among the case's "calls"/],
    [(call) => [call, { ...call, reference: 'again' }], /was not expected/],
    [() => [], /is missing/],
    [(call) => [{ ...call, reference: 'a further argument' }], /was not expected/],
    [(call) => [{ ...call, vendor: 'Apex' }], /"vendor":"Apex".*not among/],
  ]) {
    change = changed;
    expect(await cli('eval paid.yaml --runs 1')).toMatchObject({ code: 1, stdout: expect.stringMatching(problem) });
  }
  expect(await cli('eval loose.json --runs 1 --baseline base.json')).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('vendor: "Acme" -> "Apex"'),
  });
});

test('a case repeats answers, edits, rejections, resolutions, events, failures, sub-agents and aborts', async () => {
  const { start, cli, save, passes } = await setUp();
  const pays = (id, tool, amount) => ({ id, tool, args: { vendor: 'Acme', amount } });
  const polls = (id) => ({ id, tool: 'poll', args: { id: 'x' } });
  const busy = await start({
    id: 'busy',
    plan: chain(
      { id: 'clerk', agent: 'clerk', instruction: 'Look.', template: 'look' },
      polls('first'),
      polls('second'),
      pays('counted', 'pay', '{{steps.second}}'),
      { id: 'ask', wait: { question: 'How much?' } },
      pays('edited', 'wire', '{{steps.ask}}'),
      { id: 'bank', wait: { event: 'cleared' } },
      pays('doubted', 'flaky', '{{steps.bank.amount}}'),
      pays('refused', 'wire', 9),
    ),
  });
  await busy.emit('cleared', { amount: 5 });
  const seen = [];
  for (const reply of [
    ({ id }) => busy.answer(id, 40),
    ({ id, args }) => busy.approve(id, { args: { ...args, amount: 30 } }),
    ({ id }) => busy.resolve(id, { outcome: 'happened', output: 'found' }),
    ({ id }) => busy.reject(id, { reason: 'Not this one.' }),
  ]) {
    const wait = await nextWait(busy, seen);
    seen.push(wait.id);
    await reply(wait);
  }
  expect(parse(await save(busy))[0]).toMatchObject({
    answers: [40],
    verdicts: [{ edit: { amount: 30 } }, { outcome: 'happened' }, { approve: false, reason: 'Not this one.' }],
  });
  const lost = { id: 'lost', tool: 'invoice', args: { id: 'lost' } };
  expect(await save(await start({ id: 'failed', plan: chain(pays('a', 'pay', 1), lost) }))).toContain('undone');

  const open = await start({ id: 'open', plan: chain(pays('a', 'pay', 1), pays('b', 'wire', 2)) });
  await nextWait(open);
  const member = (await eventsOf(busy)).find(({ taskId }) => taskId !== 'busy').taskId;
  for (const [line, message] of [
    ['open', 'still open'],
    ['nobody', 'is not in the store'],
    [member, 'Give "busy"'],
    ['busy --out busy.yaml', 'exists already'],
  ]) {
    const { code, stderr } = await cli(`case ${line}`);
    expect(stderr).toContain(message);
    expect(code).not.toBe(0);
  }
  await open.abort({ reason: 'Stop.' });
  await save(open);
  await passes('busy.yaml failed.yaml open.yaml');
});

test('a case has the conversation before its task, and a message that came while it waited', async () => {
  const { start, save, passes } = await setUp(({ text }) => {
    if (text.includes('Remember') && !text.includes('Pay them')) return 'Noted.';
    if (text.includes('wired-ok')) return 'Paid.';
    const args = {
      vendor: text.includes('vendor is Zenith') ? 'Zenith' : '?',
      amount: text.includes('Only 20') ? 20 : 90,
    };
    return { toolCalls: [{ name: 'wire', args }] };
  });
  const chat = { session: 's', mode: 'react', fromUser: true };
  await (await start({ ...chat, goal: 'Remember that our vendor is Zenith.' })).result();
  const task = await start({ ...chat, id: 'chat', goal: 'Pay them.' });
  const first = await nextWait(task);
  await task.send('Only 20, please.');
  await task.approve((await nextWait(task, [first.id])).id);
  expect(parse(await save(task))[0]).toMatchObject({
    fromUser: true,
    arrivals: [{ message: 'Only 20, please.', atRequest: 1 }],
    expect: { effects: [{ args: { vendor: 'Zenith', amount: 20 } }] },
  });
  await passes('chat.yaml');
});
