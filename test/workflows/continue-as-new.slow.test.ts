import { afterAll, beforeAll, expect, test } from 'vitest';
import { defineAgent } from 'ynuo';
import {
  chain,
  eventsOf,
  eventually,
  expectRunsThatReplay,
  historiesOf,
  modelByRole,
  nextWait,
  reaches,
  runTask,
  startTask,
  statuses,
} from '../support/harness.js';
import { startTemporal } from '../support/temporal-server.js';
import { gate, refusing, spy, writeSpy } from '../support/tools.js';

// This server calls a history long after a few steps, so that every kind of work in progress has to cross over.
let server = null;
beforeAll(async () => {
  server = await startTemporal({ settings: ['limit.historyCount.suggestContinueAsNew=50'] });
});
afterAll(() => server.stop());

const serving = () => ({ address: server.address });
const upTo = (count) => Array.from({ length: count }, (_, n) => n);
const busywork = { id: 'busy', tool: 'echo', forEach: upTo(30) };

async function expectSeveralRuns({ temporal, task }, atLeast = 3) {
  expect((await expectRunsThatReplay(temporal, task.id)).length).toBeGreaterThanOrEqual(atLeast);
}

test('a chain runs each step once, and its last step reads its first', async () => {
  const next = writeSpy('next', { run: ({ n }) => ({ n: n + 1 }) });
  const steps = upTo(30).map((n) => ({ id: `s${n}`, tool: 'next', args: { n: n ? `{{steps.s${n - 1}.n}}` : 0 } }));
  const run = await runTask(
    { tools: [next] },
    { plan: { steps, output: ['{{steps.s0.n}}', '{{steps.s29.n}}'] } },
    serving(),
  );
  expect([run.result.output, next.calls.length, run.result.effects.length]).toEqual([[1, 30], 30, 30]);
  expect((await eventsOf(run.task)).filter(({ type }) => type === 'tool_result')).toHaveLength(30);
  await expectSeveralRuns(run);
});

test('results that would weigh on the state move to the store, and stay in reach', async () => {
  const pad = spy('pad', { run: ({ n }) => `${n}`.padEnd(900, '.') });
  const steps = [
    { id: 'early', tool: 'pad', args: { n: 'early' } },
    { id: 'each', tool: 'pad', forEach: upTo(90), args: { n: '{{item}}' }, requires: ['early'] },
  ];
  const run = await runTask(
    { tools: [pad] },
    { plan: { steps, output: ['{{steps.early}}', '{{steps.each}}'] }, limits: { maxParallelTools: 10 } },
    serving(),
  );
  expect(run.result.output).toEqual(['early'.padEnd(900, '.'), upTo(90).map((n) => `${n}`.padEnd(900, '.'))]);
  const carried = (await historiesOf(run.temporal, run.task.id)).map(
    ({ events }) => events[0].workflowExecutionStartedEventAttributes.input.payloads.at(-1).data.length,
  );
  expect(Math.max(...carried)).toBeLessThan(75_000);
});

test('approvals, questions, timers, unknown outcomes and a pause all cross over', async () => {
  const tools = [
    spy('echo'),
    writeSpy('refund', { approval: true }),
    writeSpy('pay', { delivery: 'at-most-once', run: () => Promise.reject(new Error('reset')) }),
  ];
  const steps = [
    { id: 'refund', tool: 'refund' },
    { id: 'pay', tool: 'pay' },
    { id: 'ask', wait: { question: '?' } },
    { id: 'nap', wait: '3s' },
    busywork,
  ];
  const run = await startTask({ tools }, { plan: { steps, output: ['{{steps.ask}}', '{{steps.pay}}'] } }, serving());
  const { task } = run;
  const early = await eventually(async () => {
    const { waitingFor } = await task.status();
    return waitingFor.length === 3 && Object.fromEntries(waitingFor.map(({ kind, id }) => [kind, id]));
  });
  await reaches(task, 'waiting_input');
  await task.pause();
  await task.approve(early.approval);
  await task.answer(early.question, 'yes');
  await task.resolve(early.unknown_outcome, { outcome: 'happened', output: 'paid' });
  for (let n = 0; n < 15; n += 1) await expect(task.pause()).rejects.toThrow('already paused');
  expect(tools[1].calls).toEqual([]);
  await task.resume();
  expect((await task.result()).output).toEqual(['yes', 'paid']);
  expect(tools.map(({ calls }) => calls.length)).toEqual([30, 1, 1]);
  await expectSeveralRuns(run);
});

test('an approval that changes the arguments replays as the first thing that happens in a run', async () => {
  const refund = writeSpy('refund', { approval: true });
  const run = await startTask({ tools: [refund] }, { plan: chain({ id: 'refund', tool: 'refund' }) }, serving());
  const { id } = await nextWait(run.task);
  const handle = run.temporal.workflow.getHandle(run.task.id);
  const { runId } = await handle.describe();
  await eventually(async () => (await handle.describe()).runId !== runId || handle.signal('padding'));
  await run.task.approve(id, { args: { n: 2 } });
  await run.task.result();
  expect(refund.calls.map(({ args }) => args)).toEqual([{ n: 2 }]);
  await expectSeveralRuns(run, 2);
});

test('a ReAct loop keeps its conversation, and the limits keep their count', async () => {
  const model = await modelByRole({
    text: ({ body }) =>
      body.messages.filter(({ role }) => role === 'tool').length < 6
        ? { toolCalls: [{ name: 'echo', args: { n: body.messages.length } }] }
        : 'Enough.',
  });
  const plan = chain(...upTo(3).map((n) => ({ id: `think${n}`, instruction: `Think ${n}.` })));
  const run = await runTask(
    { tools: [spy('echo')], model: model.config },
    { plan, limits: { maxIterations: 2 } },
    serving(),
  );
  expect(run.result).toMatchObject({
    reason: { code: 'max_iterations' },
    output: { think1: 'Enough.' },
    usage: { modelCalls: 14 },
  });
  await expectSeveralRuns(run);
});

test.each(['failed', 'aborted'])(
  'a long rollback of a task that %s undoes each write once, in order',
  async (status) => {
    const undone = [];
    const book = writeSpy('book', {
      compensate: ({ n }) => undone.push(n),
      resource: { name: `desk-${status}`, limit: 1 },
    });
    const last = status === 'failed' ? { id: 'end', tool: 'fail' } : { id: 'end', wait: { question: '?' } };
    const plan = chain({ id: 'each', tool: 'book', forEach: upTo(8), args: { n: '{{item}}' } }, last);
    const run = await startTask({ tools: [book, spy('fail', { run: refusing('No.') })] }, { plan }, serving());
    if (status === 'aborted') await nextWait(run.task).then(() => run.task.abort());
    expect((await run.task.result()).status).toBe(status);
    expect(undone).toEqual(book.calls.map(({ args }) => args.n).reverse());
    await expectSeveralRuns(run);
  },
);

test('a controller continues as new without losing its executors', async () => {
  const mail = writeSpy('mail', { approval: true });
  const clerk = defineAgent({
    name: 'clerk',
    tools: [mail, spy('echo')],
    templates: { send: chain({ id: 'mail', tool: 'mail', args: { n: 1 } }, { ...busywork, forEach: upTo(12) }) },
  });
  const steps = [{ id: 'order', agent: 'clerk', instruction: 'Send it.', template: 'send' }, busywork];
  const run = await startTask({ tools: [spy('echo')], team: [clerk] }, { plan: { steps } }, serving());
  await reaches(run.task, 'waiting_input');
  await run.task.approve((await nextWait(run.task)).id);
  expect(statuses(await run.task.result())).toEqual({ order: 'completed', busy: 'completed' });
  expect(mail.calls).toHaveLength(1);
  await expectSeveralRuns(run);
});

test('a long activity holds up neither the other branches nor a pause of sub-agents', async () => {
  const released = gate();
  const long = spy('long', { timeout: '2m', run: () => released.opened });
  const [echo, pay] = [spy('echo'), writeSpy('pay')];
  const member = defineAgent({
    name: 'b',
    tools: [pay],
    templates: { pay: chain({ id: 'ask', wait: { question: 'Pay?' } }, { id: 'pay', tool: 'pay' }) },
  });
  const steps = [
    { id: 'long', tool: 'long' },
    busywork,
    { id: 'order', agent: 'b', instruction: 'Pay.', template: 'pay' },
  ];
  const run = await startTask({ tools: [long, echo], team: [member] }, { plan: { steps } }, serving());
  const question = await nextWait(run.task);
  await eventually(() => echo.calls.length === 30);
  await run.task.pause();
  await run.task.answer(question.id, 'yes');
  await reaches(run.ynuo.task(question.taskId), 'paused');
  expect(pay.calls).toEqual([]);
  await run.task.resume();
  await eventually(() => pay.calls.length);
  released.open();
  expect((await run.task.result()).status).toBe('done');
  await expectSeveralRuns(run, 2);
});

test('an approval that arrives while a replan spans continue-as-new is carried out', async () => {
  const pay = writeSpy('pay', { approval: true });
  const steps = [{ id: 'pay', tool: 'pay' }];
  const run = await startTask({ tools: [pay] }, { plan: { steps } }, serving());
  const { id } = await nextWait(run.task);
  const handle = run.temporal.workflow.getHandle(run.task.id);
  await run.worker.shutdown();
  // These make the history long in the very workflow task in which the replan begins.
  for (const _ of upTo(50)) await handle.signal('resume');
  await handle.signal('replan', { plan: { steps } });
  const approveAtStart = (context) => ({
    inbound: {
      async execute(input, next) {
        if (context.info.activityType === 'ynuo.revisePlan') await handle.signal('approve', { id });
        return next(input);
      },
    },
  });
  await run.startWorker(run.agent, { workerOptions: { interceptors: { activity: [approveAtStart] } } });
  expect([(await run.task.result()).status, pay.calls.length]).toEqual(['done', 1]);
  await expectSeveralRuns(run, 2);
});
