import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import { defineAgent, ToolError } from 'ynuo';
import { z } from 'zod';
import { chain, eventually, modelByRole, nextWait, runTask, serve, startTask, statuses } from '../support/harness.js';
import { gate, refusing, spy, writeSpy } from '../support/tools.js';

const effects = (result) => result.effects.map(({ stepId, status }) => `${stepId} ${status}`);
const step = (id, more = {}) => ({ id, tool: id, ...more });
const ask = { id: 'ask', wait: { question: 'Go on?' } };
const upTo = (count) => Array.from({ length: count }, (_, n) => n);
const hasResults = ({ body: { messages } }) => messages.some(({ role }) => role === 'tool');

describe('a reply of a model', () => {
  test('has its writes run in its order, one at a time, and its reads together', async () => {
    let note = '';
    const edit = writeSpy('edit', {
      async run({ add }) {
        const before = note;
        await sleep(100);
        note = before + add;
      },
    });
    const look = spy('look', { run: () => eventually(() => look.calls.length === 2).then(() => note) });
    const calls = [
      ...['a', 'b', 'c'].map((add) => ({ name: 'edit', args: { add } })),
      ...[1, 2].map((n) => ({ name: 'look', args: { n } })),
    ];
    const model = await modelByRole({ text: (request) => (hasResults(request) ? 'Edited.' : { toolCalls: calls }) });
    const { result } = await runTask({ model: model.config, tools: [edit, look] }, { goal: 'Edit.', mode: 'react' });
    expect([result.status, note]).toEqual(['done', 'abc']);
    expect(model.asked.text.at(-1).body.messages.at(-1).content).toContain('abc');
  });

  test.each([
    ['is empty', ''],
    ['is refused', { status: 400 }],
  ])('that %s after the last write undoes nothing, and the result says so', async (_, closing) => {
    const pay = writeSpy('pay', { compensate: () => {} });
    const model = await modelByRole({
      text: (request) => (hasResults(request) ? closing : { toolCalls: [{ name: 'pay', args: {} }] }),
    });
    const { result } = await runTask({ model: model.config, tools: [pay] }, { goal: 'Pay.', mode: 'react' });
    expect([result.status, effects(result)]).toEqual(['failed', ['answer applied']]);
    expect(result.reason.message).toContain('nothing was undone');
  });

  test('that fails before a planned write undoes the earlier ones', async () => {
    const tools = ['book', 'pay'].map((name) => writeSpy(name, { compensate: () => {} }));
    const model = await modelByRole({ text: () => ({ status: 400 }) });
    const plan = chain(step('book'), { id: 'think', instruction: 'Think.' }, step('pay'));
    expect(effects((await runTask({ model: model.config, tools }, { plan })).result)).toEqual(['book undone']);
  });
});

describe('an ending', () => {
  const doubtful = (undone) =>
    writeSpy('pay', {
      retries: 0,
      run: () => Promise.reject(new Error('Reset.')),
      compensate: (_, output) => undone.push(output),
    });

  test.each(['itself', 'a sub-agent'])('undoes a write of %s that a person resolved during a pause', async (who) => {
    const undone = [];
    const member = { tools: [doubtful(undone)], templates: { pay: chain(step('pay')) } };
    const { task } = await (who === 'itself'
      ? startTask(member, { template: 'pay' })
      : startTask(
          { team: [defineAgent({ name: 'b', ...member })] },
          { plan: chain({ id: 'order', agent: 'b', instruction: 'Pay.', template: 'pay' }) },
        ));
    const { id } = await nextWait(task);
    await task.pause();
    await task.resolve(id, { outcome: 'happened', output: 'x'.repeat(5_000) });
    await task.abort();
    expect((await task.result()).effects).toMatchObject([{ status: 'undone' }]);
    expect(undone).toEqual(['x'.repeat(5_000)]);
  });

  test('undoes a write that lands while an earlier one is being undone', async () => {
    const undoing = gate();
    const undone = [];
    const book = writeSpy('book', {
      async compensate() {
        undoing.open();
        await sleep(500);
        undone.push('book');
      },
    });
    const pay = writeSpy('pay', {
      timeout: 200,
      retries: 0,
      run: () => undoing.opened,
      compensate: () => undone.push('pay'),
    });
    const { result } = await runTask(
      { tools: [book, pay] },
      { plan: chain(step('book'), step('pay')), interactive: false },
    );
    expect([effects(result), undone]).toEqual([
      ['book undone', 'pay undone'],
      ['book', 'pay'],
    ]);
  });

  test('stays true, with its effects, when the result cannot be recorded', async () => {
    const refuseToClose = (context) => ({
      inbound: {
        execute(input, next) {
          if (context.info.activityType !== 'ynuo.closeTask') return next(input);
          return next({
            ...input,
            args: [{ ...input.args[0], ending: { status: 'done', output: { ref: 'lost', bytes: 1 } } }],
          });
        },
      },
    });
    const serving = { workerOptions: { interceptors: { activity: [refuseToClose] } } };
    const { result } = await runTask(
      { tools: [writeSpy('pay', { run: () => 'paid' })] },
      { plan: chain(step('pay')) },
      serving,
    );
    expect([result.status, result.output, effects(result), statuses(result)]).toEqual([
      'done',
      'paid',
      ['pay applied'],
      { pay: 'completed' },
    ]);
  });
});

describe('a pause', () => {
  test('lets no write be claimed once it has returned, not even a retry in a sub-agent', async () => {
    const pay = writeSpy('pay', {
      run: () => (pay.calls.length > 1 ? 'paid' : Promise.reject(new ToolError('Busy.', { retryAfter: 1_500 }))),
    });
    const member = defineAgent({ name: 'b', tools: [pay], templates: { pay: chain(step('pay')) } });
    const { task } = await startTask(
      { team: [member] },
      { plan: chain({ id: 'order', agent: 'b', instruction: 'Pay.', template: 'pay' }) },
    );
    await eventually(() => pay.calls.length);
    await task.pause();
    const sent = pay.calls.length;
    await sleep(2_500);
    expect(pay.calls).toHaveLength(sent);
    await task.resume();
    expect((await task.result()).output).toBe('paid');
  });
});

describe('a replan', () => {
  test('that restates a waiting step runs it once, though its approval comes at the same moment', async () => {
    const [pay, mail] = [writeSpy('pay', { approval: true }), writeSpy('mail')];
    const reads = { id: 'read', tool: 'read', forEach: upTo(2) };
    const rest = [step('pay', { requires: ['ask'] }), step('mail', { requires: ['pay'] })];
    const { task, temporal } = await startTask(
      { tools: [pay, mail, spy('read')] },
      { plan: { steps: [reads, ask, ...rest] } },
    );
    const question = await nextWait(task);
    await task.answer(question.id, 'x'.repeat(90_000));
    const { id } = await nextWait(task, [question.id]);
    const handle = temporal.workflow.getHandle(task.id);
    await handle.signal('replan', { plan: { steps: rest } });
    await handle.signal('approve', { id });
    const result = await task.result();
    expect([statuses(result).pay, pay.calls.length, mail.calls.length]).toEqual(['completed', 1, 1]);
  });
});

describe('input that would stop a workflow', () => {
  test('25 answers of 90 KB each arrive whole', async () => {
    const total = spy('total', { run: ({ answers }) => answers.join('').length });
    const plan = chain({ ...ask, forEach: upTo(25) }, step('total', { args: { answers: '{{steps.ask}}' } }));
    const { task, temporal } = await startTask({ tools: [total] }, { plan });
    await eventually(async () => (await task.status()).waitingFor.length === 25);
    const handle = temporal.workflow.getHandle(task.id);
    for (const { id } of (await task.status()).waitingFor)
      await handle.signal('answer', { id, value: 'é'.repeat(90_000) });
    expect(await task.result()).toMatchObject({ status: 'done', output: 25 * 90_000 });
  });

  test('a malformed signal and an unknown option are refused in the record, and the task goes on', async () => {
    const { task, temporal } = await startTask({}, { plan: chain(ask) });
    const { id } = await nextWait(task);
    const handle = temporal.workflow.getHandle(task.id);
    const payloads = [[], [null], ['text'], [{ id, verdict: { kind: 'unknown_outcome' } }]];
    for (const name of ['ynuo.verdict', 'ynuo.report', 'ynuo.slot'])
      for (const args of payloads) await handle.signal(name, ...args);
    await handle.signal('abort', { rollBack: false });
    await handle.signal('answer', { id, value: JSON.parse(`${'['.repeat(1_500)}${']'.repeat(1_500)}`) });
    await expect(handle.executeUpdate('answer', { args: [{ id, value: 1, bye: 'ann' }] })).rejects.toMatchObject({
      cause: { type: 'invalid_command', message: expect.stringContaining('Did you mean "by"?') },
    });
    const refusals = (await task.status()).record.filter(({ type }) => type === 'refused');
    expect(refusals).toHaveLength(14);
    expect(refusals.at(-2).message).toContain('Did you mean "rollback"?');
    await task.answer(id, 'yes');
    expect((await task.result()).output).toBe('yes');
  });

  test('a start with a cron schedule is refused before any write', async () => {
    const pay = writeSpy('pay');
    const { temporal, taskQueue } = await serve(defineAgent({ name: 'a', tools: [pay] }));
    const options = {
      workflowId: taskQueue,
      taskQueue,
      cronSchedule: '@every 1s',
      args: [{ plan: chain(step('pay')) }],
    };
    const { firstExecutionRunId } = await temporal.workflow.start('agentTask', options);
    const first = temporal.workflow.getHandle(taskQueue, firstExecutionRunId, { followRuns: false });
    const failure = await eventually(
      async () => (await first.fetchHistory()).events.at(-1).workflowExecutionFailedEventAttributes,
    );
    await temporal.workflow.getHandle(taskQueue).terminate();
    expect([failure.failure.message, pay.calls]).toEqual([expect.stringContaining('Temporal Schedule'), []]);
  });
});

test("calls that wait for a resource get their slots after the resource's workflow is terminated", async () => {
  const held = gate();
  const resource = { name: `printer-${Math.random()}`, limit: 1 };
  const print = spy('print', { resource, timeout: '1m', run: () => held.opened });
  const { task, temporal } = await startTask({ tools: [print] }, { plan: chain(step('print', { forEach: upTo(2) })) });
  await eventually(
    async () => print.calls.length === 1 && (await task.status()).steps[0].waitsFor?.includes(resource.name),
  );
  await temporal.workflow.getHandle(`ynuo-resource:${resource.name}`).terminate();
  held.open();
  expect([(await task.result()).status, print.calls.length]).toEqual(['done', 2]);
});

test.each([
  [[1, 3], 'completed'],
  [[0, 1, 2, 3], 'failed'],
])('the result names the items %j of a forEach as failed, and calls the step %s', async (failing, status) => {
  const input = z.object({ n: z.number() });
  const check = spy('check', { input, run: ({ n }) => (failing.includes(n) ? refusing('No.')() : n) });
  const plan = chain(step('check', { forEach: upTo(4), args: { n: '{{item}}' }, onError: 'continue' }));
  const { result } = await runTask({ tools: [check] }, { plan });
  expect(result.steps).toMatchObject([
    {
      status,
      failedItems: failing,
      error: { message: expect.stringContaining(`${failing.length} of 4 items failed`) },
    },
  ]);
});

test('a replan withdraws a request during a pause too, so that an approval pays nothing', async () => {
  const [refund, credit] = [writeSpy('refund', { approval: true }), writeSpy('credit')];
  const { task } = await startTask({ tools: [refund, credit] }, { plan: chain(step('refund')) });
  const { id } = await nextWait(task);
  await task.pause();
  await task.replan('Credit instead.', { plan: chain(step('credit')), check: true });
  await expect(task.approve(id)).rejects.toMatchObject({ code: 'unknown_request' });
  await task.resume();
  expect([effects(await task.result()), refund.calls]).toEqual([['credit applied'], []]);
});

test('the details of a task are served as they are when the Temporal UI asks', async () => {
  const { task, temporal } = await startTask({}, { plan: chain(ask) });
  await nextWait(task);
  const handle = temporal.workflow.getHandle(task.id);
  await handle.signal('pause');
  expect((await handle.query('__temporal_workflow_metadata')).currentDetails).toContain('**State:** paused');
});

test('an update that its sender has given up on is refused', async () => {
  const { task, temporal } = await startTask({}, { plan: chain(ask) });
  await nextWait(task);
  const late = temporal.workflow
    .getHandle(task.id)
    .executeUpdate('pause', { args: [{}, { notAfter: Date.now() - 1 }] });
  await expect(late).rejects.toMatchObject({ cause: { type: 'expired' } });
  expect((await task.status()).state).toBe('waiting_input');
});
