import { randomUUID } from 'node:crypto';
import { describe, expect, test } from 'vitest';
import { defineAgent, ToolError } from 'ynuo';
import { z } from 'zod';
import {
  chain,
  connect,
  eventsOf,
  eventually,
  modelByRole,
  nextWait,
  runTask,
  statuses,
} from '../../support/harness.js';
import { refusing, spy, writeSpy } from '../../support/tools.js';

const fail = spy('fail', { run: refusing('Sold out.') });
const pay = (args = { amount: 500 }, more = {}) => ({ id: 'pay', tool: 'pay', args, ...more });
const ask = { id: 'ask', wait: { question: 'Go on?' } };
const amount = z.object({ amount: z.number() });

/** A task whose worker can be replaced by one with another config. */
async function startDeployable(agent, request) {
  const setting = await connect();
  let worker = await setting.startWorker(defineAgent({ name: 'a', ...agent }));
  const deploy = async (next) => {
    await worker.shutdown();
    worker = await setting.startWorker(defineAgent({ name: 'a', ...next }));
  };
  return { deploy, task: await setting.ynuo.start(request) };
}

describe('the values of a call', () => {
  test('are the same for the approver, each attempt, reconcile, compensate and the audit', async () => {
    const seen = [];
    const input = z.object({
      amount: z.string().transform((text) => Number(text) * 100),
      key: z.string().default(() => randomUUID()),
      at: z.date().default(() => new Date()),
    });
    const tool = () =>
      writeSpy('pay', {
        input,
        approval: true,
        delivery: 'at-least-once',
        retries: 1,
        run(args) {
          seen.push(args);
          throw new Error('Connection reset.');
        },
        reconcile: (args) => seen.push(args) && { outcome: 'happened', output: { id: 41n, on: new Date(0) } },
        compensate: (args, output) => seen.push(args, output),
      });
    const plan = chain(pay({ amount: '25' }), { id: 'fail', tool: 'fail' });
    const { task, deploy } = await startDeployable({ tools: [tool(), fail] }, { plan });
    const wait = await nextWait(task);
    expect(wait.args).toMatchObject({ amount: 2500 });
    // Another worker with the same schema makes up other defaults, which is no change.
    await deploy({ tools: [{ ...tool(), input: input.extend({}) }, fail] });
    await task.approve(wait.id);
    expect((await task.result()).effects).toMatchObject([{ status: 'undone' }]);
    const approved = { ...wait.args, at: new Date(wait.args.at) };
    expect(seen).toEqual([approved, approved, approved, approved, { id: 41n, on: new Date(0) }]);
    const audited = (await eventsOf(task)).filter(({ type, data }) => type === 'tool_call' && data.tool === 'pay');
    expect(audited.map(({ data }) => data.input)).toEqual([wait.args, wait.args, wait.args]);
  });

  test('keep a secret out of the audit when a transform disguises it', async () => {
    const login = spy('login', { run: () => ({ password: 'made-up-4471' }) });
    const tool = writeSpy('pay', { unmask: true, input: z.object({ auth: z.string().transform(btoa) }), run: () => 1 });
    const plan = chain({ id: 'login', tool: 'login' }, pay({ auth: '{{steps.login.password}}' }));
    const { task } = await runTask({ tools: [login, tool] }, { plan });
    expect(tool.calls[0].args).toEqual({ auth: btoa('made-up-4471') });
    expect(JSON.stringify(await eventsOf(task))).not.toContain(btoa('made-up-4471'));
  });

  test('that a write returns reach its undo, even where the result is refused', async () => {
    const undone = [];
    const output = { id: 41n, seats: new Set(['1A']) };
    const tool = writeSpy('pay', { run: () => output, compensate: (_, returned) => undone.push(returned) });
    const { result } = await runTask({ tools: [tool] }, { plan: chain(pay()) });
    expect([result.reason.code, result.effects[0].status, undone]).toEqual(['invalid_result', 'undone', [output]]);
  });

  test('include a BigInt, which later steps get as its exact digits', async () => {
    const tool = writeSpy('pay', { run: () => ({ id: 1300000000000000123n }) });
    const { result } = await runTask({ tools: [tool] }, { plan: chain(pay()) });
    expect(result).toMatchObject({ status: 'done', output: { id: '1300000000000000123' } });
  });
});

describe('after a deploy', () => {
  test('an approved call whose arguments parse to other values needs a new approval', async () => {
    const before = writeSpy('pay', { input: amount, approval: true });
    const after = writeSpy('pay', { input: amount.extend({ includeShipping: z.boolean().default(true) }) });
    const { task, deploy } = await startDeployable({ tools: [before] }, { plan: chain(pay()) });
    const first = await nextWait(task);
    await deploy({ tools: [after] });
    await task.approve(first.id);
    const second = await nextWait(task, [first.id]);
    expect([second.args, second.requestId, after.calls]).toEqual([
      { amount: 500, includeShipping: true },
      first.requestId,
      [],
    ]);
    await expect(task.approve(first.id)).rejects.toMatchObject({ code: 'unknown_request' });
    await task.approve(second.id);
    expect((await task.result()).output).toEqual(second.args);
  });

  const changes = {
    'a stricter schema': { input: z.object({ amount: z.number().max(100) }) },
    'a new default': { input: amount.extend({ fee: z.number().default(1) }) },
    'a schema that keeps a null': { input: amount.extend({ note: z.string().nullable() }) },
    'a new permission': { permissions: ['pay'] },
    'a new need for approval': { approval: true },
  };
  test.each(Object.entries(changes))('a sent write stays unknown under %s', async (_, change) => {
    const input = amount.extend({ note: z.string().optional() });
    const before = writeSpy('pay', {
      input,
      delivery: 'at-least-once',
      retries: 5,
      run() {
        // The first attempt leaves the outcome in doubt, and the second puts the next one off.
        throw before.calls.length === 1
          ? new Error('Connection reset.')
          : new ToolError('Busy.', { retryAfter: 2_000 });
      },
    });
    const [after, mail] = [writeSpy('pay', { input, delivery: 'at-least-once', ...change }), writeSpy('mail')];
    const plan = chain(pay({ amount: 500, note: null }, { onError: 'continue' }), { id: 'mail', tool: 'mail' });
    const { task, deploy } = await startDeployable({ tools: [before, mail] }, { plan });
    await eventually(() => before.calls.length >= 2);
    await deploy({ tools: [after, mail] });
    const wait = await nextWait(task);
    expect(wait).toMatchObject({
      kind: 'unknown_outcome',
      requestId: before.calls[0].requestId,
      args: { amount: 500 },
    });
    expect([after.calls, mail.calls]).toEqual([[], []]);
    await task.resolve(wait.id, { outcome: 'happened', output: 'paid' });
    expect(statuses(await task.result())).toEqual({ pay: 'completed', mail: 'completed' });
  });

  test('a write that had no effect is sent with its new values under a new request ID', async () => {
    const busy = () => Promise.reject(new ToolError('Busy.', { retryAfter: 2_000 }));
    const before = writeSpy('pay', { input: amount, retries: 5, run: busy });
    const after = writeSpy('pay', { input: amount.extend({ fee: z.number().default(1) }) });
    const { task, deploy } = await startDeployable({ tools: [before] }, { plan: chain(pay()) });
    await eventually(() => before.calls.length);
    await deploy({ tools: [after] });
    const { effects, output } = await task.result();
    expect([output, effects.length]).toEqual([{ amount: 500, fee: 1 }, 1]);
    expect(effects[0].requestId).not.toBe(before.calls[0].requestId);
  });

  test('new tools are rolled back and count as untrusted, as in a task that began after it', async () => {
    const model = await modelByRole({
      text: ({ body: { messages } }) => {
        const made = messages.filter(({ role }) => role === 'tool').length;
        return made < 2 ? { toolCalls: [{ name: made ? 'pay' : 'browse', args: {} }] } : 'Paid.';
      },
    });
    const undone = [];
    const plan = chain(ask, { id: 'act', instruction: 'Browse, then pay.' }, { ...ask, id: 'again' });
    const { task, deploy } = await startDeployable({ model: model.config, tools: [fail], rollback: false }, { plan });
    const question = await nextWait(task);
    const tools = [spy('browse', { untrusted: true }), writeSpy('pay', { compensate: () => undone.push('pay') })];
    await deploy({ model: model.config, tools });
    await task.answer(question.id, 'yes');
    const approval = await nextWait(task, [question.id]);
    expect(approval).toMatchObject({ kind: 'approval', tool: 'pay' });
    await task.approve(approval.id);
    await nextWait(task, [question.id, approval.id]);
    await task.abort();
    expect([(await task.result()).effects[0].status, undone]).toEqual(['undone', ['pay']]);
  });

  test('a replan uses a model that the agent has gained', async () => {
    const model = await modelByRole({
      plan: { code: ['pay({})'] },
      text: 'Paid.',
    });
    const tools = [writeSpy('pay')];
    const { task, deploy } = await startDeployable({ tools }, { plan: chain(ask) });
    await nextWait(task);
    await deploy({ tools, model: model.config });
    await task.replan('Just pay.');
    expect(statuses(await task.result())).toEqual({ pay: 'completed' });
  });
});
