import { randomUUID } from 'node:crypto';
import { expect, test } from 'vitest';
import { defineAgent } from 'ynuo';
import { ynuo as command, emptyHome, opened } from '../platform/store/support.js';
import { modelByRole, nextWait, serve } from '../support/harness.js';
import { writeSpy } from '../support/tools.js';
import { all, payment, shop, testAudit } from './audit.suite.js';
import { dumpOf } from './tenants/support.js';

testAudit();

test('each command is in the audit with its sender, whichever client sent it', async () => {
  const { ynuo, temporal, audit } = await shop({ approval: true });
  const task = await ynuo.start({ plan: payment() });
  await nextWait(task);
  await task.pause({ by: 'ann' });
  await task.emit('delivered', 3, { by: 'depot', id: 'e1' });
  await temporal.workflow.getHandle(task.id).executeUpdate('resume', { args: [{ by: 'bo' }] });
  await task.replan('Pay less', { plan: { steps: [{ id: 'rest', wait: '1h' }] }, by: 'cy', check: true });
  await task.abort({ reason: 'Wrong vendor', rollback: false });
  await task.result();
  const commands = (await audit({ task: task.id })).filter(({ type }) => type === 'command');
  expect(commands.map(({ data }) => data)).toEqual([
    { command: 'pause', by: 'ann' },
    { command: 'event', by: 'depot', name: 'delivered', id: 'e1' },
    { command: 'resume', by: 'bo' },
    { command: 'replan', by: 'cy', reason: 'Pay less' },
    { command: 'abort', by: null, reason: 'Wrong vendor', rollback: false },
  ]);
});

test("a sub-agent's call has its root task's labels, and is traced to the round that chose it", async () => {
  const pay = { toolCalls: [{ name: 'pay', args: {} }] };
  const model = await modelByRole({ text: (_, round) => (round === 0 ? pay : 'Paid.') });
  const clerk = { name: 'clerk', version: 'c2', instructions: 'Pay.', tools: [writeSpy('pay')], model: model.config };
  const { ynuo } = await serve(defineAgent({ name: 'boss', team: [defineAgent(clerk)] }));
  const plan = { steps: [{ id: 'order', agent: 'clerk', instruction: 'Pay it', mode: 'react' }] };
  const task = await ynuo.start({ agent: 'boss', plan, labels: { invoice: 'INV-7' } });
  expect(await task.result()).toMatchObject({ status: 'done' });
  const [call] = await all(ynuo.audit({ labels: { invoice: 'INV-7' }, tool: 'pay' }));
  for (const filter of [{ agent: 'boss' }, { agent: 'clerk' }, { task: task.id }, { task: call.taskId }])
    expect(await all(ynuo.audit(filter))).toContainEqual(call);
  expect(await ynuo.traceCall(call.data.requestId)).toMatchObject({
    request: { taskId: task.id, agent: 'boss' },
    decision: { role: 'executor', action: 'call', version: 'c2', instructions: 'Pay.' },
  });
});

test('bad labels, secrets in labels and bad dates are refused with their cause', async () => {
  const { ynuo, audit, temporal, taskQueue, env } = await shop();
  const secret = `ghp_${'a1B2'.repeat(9)}`;
  const many = Object.fromEntries(Array.from({ length: 21 }, (_, index) => [`n${index}`, 'x']));
  for (const [labels, cause] of [
    [{ invoice: 7 }, 'must be a text'],
    [{ invoice: 'a\nb' }, 'one line of 1 to 200'],
    [{ 'a=b': 'c' }, 'A name is'],
    [many, 'the limit is 20'],
    [{ note: secret }, 'a secret'],
    [{ password: 'hunter2hunter2' }, 'a secret'],
  ])
    await expect(ynuo.start({ plan: payment(), labels })).rejects.toThrow(cause);
  const args = [{ plan: payment(), labels: { note: secret } }];
  const refused = temporal.workflow.execute('agentTask', { workflowId: randomUUID(), taskQueue, args });
  const outcome = JSON.stringify(await refused.catch(({ cause }) => cause.message));
  expect([outcome.includes('a secret'), outcome.includes(secret)]).toEqual([true, false]);

  await expect(all(ynuo.list({ labels: { invoice: 7 } }))).rejects.toThrow('must be a text');
  await expect(audit({ since: '2027-02-30' })).rejects.toThrow('"since", which must be a Date');
  await expect(audit({ since: '1d', until: '2d' })).rejects.toThrow('must be earlier');
  const ended = await command(env, 'audit', '--csv', '--until', 'yesterday');
  expect(ended).toMatchObject({ status: 2, stdout: '', stderr: expect.stringContaining('--until takes a date') });
});

test('CSV keeps formulas, quotes and line breaks as text, with or without the store', async () => {
  const { ynuo, env, address, taskQueue } = await shop({ approval: true });
  const task = await ynuo.start({ plan: payment(), labels: { invoice: 'INV-7' }, limits: { maxIterations: 0 } });
  await task.reject((await nextWait(task)).id, { by: '@ann', reason: '=SUM(1,2) "no"\nnever' });
  await task.result();
  const words = ['audit', '--csv', '--label', 'invoice=INV-7', '--tool', 'pay'];
  const { stdout } = await command(env, ...words);
  expect(stdout).toMatch(/^"position","at","type",.*"data"\n\d+,/);
  expect(stdout).toContain(`,"'@ann","'=SUM(1,2) ""no""\nnever","{""cents"":5}",`);
  const elsewhere = { YNUO_HOME: emptyHome(), TEMPORAL_ADDRESS: address };
  expect((await command(elsewhere, ...words, '--task-queue', taskQueue)).stdout).toBe(stdout);
});

test("a label that the agent would mask is refused, and doesn't reach the store", async () => {
  const { ynuo, home } = await shop({ redact: { secrets: ['open-sesame'] } });
  const task = await ynuo.start({ plan: payment(), labels: { note: 'open-sesame' } });
  expect(await task.result()).toMatchObject({ status: 'failed', reason: { code: 'invalid_request' } });
  expect(JSON.stringify(await dumpOf(await opened(home)))).not.toContain('open-sesame');
});

test('a payment that a rule refused is traced to its arguments and its masked inputs', async () => {
  const policy = ({ tool }) => (tool === 'pay' ? { deny: 'Not today.' } : undefined);
  const { ynuo, run, audit } = await shop({ policy, version: 'v3', redact: { personal: true } });
  await run({ inputs: { order: 'PO-1', buyer: 'buyer@example.com' }, limits: { maxIterations: 0 } });
  const [refusal] = await audit({ tool: 'pay' });
  expect(refusal).toMatchObject({ type: 'tool_refused', data: { code: 'denied', input: { cents: 5 } } });
  const { request } = await ynuo.traceCall(refusal.data.requestId);
  expect(request).toMatchObject({ version: 'v3', input: { order: 'PO-1', buyer: expect.stringMatching(/^\[/) } });
});

test("a credential in an operator's reason stays out of the audit, and 3M is not taken for minutes", async () => {
  const { ynuo } = await serve(defineAgent({ name: 'a' }));
  const reason = 'The key ghp_abcdefghijklmnopqrstuvwxyz0123456789 has leaked.';
  await ynuo.lift((await ynuo.halt({ agent: 'a', reason })).id, { reason });
  const reasons = [];
  for await (const { data } of ynuo.audit()) reasons.push(data.reason);
  expect(reasons).toEqual(['The key [REDACTED] has leaked.', 'The key [REDACTED] has leaked.']);
  await expect(ynuo.audit({ since: '3M' }).next()).rejects.toMatchObject({ code: 'invalid_options' });
});
