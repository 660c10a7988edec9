import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import { defineAgent } from 'ynuo';
import { z } from 'zod';
import {
  chain,
  eventually,
  modelByRole,
  nextWait,
  reaches,
  runTask,
  startTask,
  statuses,
} from '../../support/harness.js';
import { gate, refusing, spy, untilAborted, writeSpy } from '../../support/tools.js';

/** An executor whose `job` template calls its tools in order, with the order's inputs. */
const executor = (name, tools, options = {}) =>
  defineAgent({
    name,
    tools,
    templates: { job: chain(...tools.map((tool) => ({ id: tool.name, tool: tool.name, args: '{{inputs}}' }))) },
    ...options,
  });
const order = (agent, more = {}) => ({
  id: 'order',
  agent,
  instruction: 'Do the job.',
  template: 'job',
  inputs: { n: 1 },
  ...more,
});
const board = async (task) => (await task.status()).orders.map(({ agent, status }) => `${agent} ${status}`);

describe('work orders', () => {
  test('run side by side as child workflows that inherit principal and context, and fill the blackboard', async () => {
    const double = spy('double', {
      timeout: '1m',
      run: ({ n }) => eventually(() => double.calls.length === 3).then(() => ({ n: n * 2 })),
    });
    const team = [executor('maths', [double], { taskType: 'calculate' })];
    const request = {
      plan: chain(order('maths', { forEach: [1, 2, 3], inputs: { n: '{{item}}' } })),
      principal: { id: 'ana' },
      context: { tenant: 't' },
    };
    const { result, task, temporal } = await runTask({ team }, request);
    expect(result.output).toEqual([{ n: 2 }, { n: 4 }, { n: 6 }]);
    expect(double.calls[0]).toMatchObject({ principal: { id: 'ana' }, context: { tenant: 't' } });
    const { orders } = await task.status();
    expect(orders.find(({ stepId }) => stepId === 'order[0]')).toMatchObject({
      agent: 'maths',
      taskType: 'calculate',
      input: 'Do the job.',
      priority: 3,
      status: 'done',
      result: '{"n":2}',
    });
    expect((await temporal.workflow.getHandle(orders[0].id).describe()).parentExecution.workflowId).toBe(task.id);
  });

  test.each([
    ['inputs', { input: z.object({ n: z.string() }) }, 'invalid_inputs'],
    ['results', { output: z.object({ n: z.string() }) }, 'order_failed'],
  ])("are checked against the executor's schema for %s", async (_, schemas, code) => {
    const { result } = await runTask({ team: [executor('x', [spy('echo')], schemas)] }, { plan: chain(order('x')) });
    expect(result.reason.code).toBe(code);
  });

  test("an executor sees its order and its own tools, and nothing of the controller's task", async () => {
    const model = await modelByRole({ text: 'Summarised.' });
    const writer = defineAgent({ name: 'writer', model: model.config, tools: [spy('spellcheck')] });
    const steps = [
      { id: 'private', tool: 'echo', args: { note: 'for the controller only' } },
      { id: 'facts', tool: 'echo', args: { fact: 'the sky is green' } },
      { id: 'write', agent: 'writer', mode: 'react', instruction: 'Summarise.', requires: ['facts'] },
    ];
    await runTask({ tools: [spy('echo')], team: [writer] }, { goal: 'The whole campaign', plan: { steps } });
    const [{ text, toolNames }] = model.requests;
    expect([toolNames, text.includes('the sky is green'), /controller only|campaign/.test(text)]).toEqual([
      ['spellcheck'],
      true,
      false,
    ]);
  });

  test('a temporary sub-agent has only the tools that it is given', async () => {
    const model = await modelByRole({ text: 'Looked.' });
    const plan = chain({ id: 'look', agent: 'self', mode: 'react', tools: ['look'], instruction: 'Look.' });
    const { result } = await runTask(
      { tools: [spy('look'), writeSpy('pay')], subAgents: true, model: model.config },
      { plan },
    );
    expect([result.output, model.requests[0].toolNames]).toEqual(['Looked.', ['look']]);
  });

  test('depth is capped from the root', async () => {
    const middle = defineAgent({
      name: 'middle',
      team: [executor('leaf', [spy('echo')])],
      templates: { job: chain(order('leaf')) },
    });
    const { ynuo, result } = await runTask(
      { team: [middle] },
      { plan: chain(order('middle')), limits: { maxDepth: 1 } },
    );
    expect(result.reason.message).toContain('max_depth');
    expect((await (await ynuo.start({ plan: chain(order('middle')) })).result()).output).toEqual({ n: 1 });
  });
});

describe('an order changes hands', () => {
  test.each(['tool', 'fallback'])(
    "when its executor fails, and the next one doesn't repeat a %s's write",
    async (by) => {
      const sender = writeSpy(by === 'tool' ? 'mail' : 'post', { run: () => 'message 7' });
      const mail = by === 'tool' ? sender : writeSpy('mail', { run: refusing('Closed.'), fallback: sender });
      const model = await modelByRole({ text: [{ toolCalls: [{ name: 'mail', args: { n: 1 } }] }, 'Filed.'] });
      const first = executor('first', [mail, spy('file', { run: refusing('Cabinet is full.') })], {
        taskType: 'clerk',
      });
      const second = defineAgent({
        name: 'second',
        taskType: 'clerk',
        model: model.config,
        tools: [mail],
        templates: { job: chain({ id: 'think', instruction: 'Finish.' }) },
      });
      const { result, task } = await runTask({ team: [first, second] }, { plan: chain(order('first')) });
      expect([result.output, mail.calls.length, sender.calls.length, await board(task)]).toEqual([
        'Filed.',
        1,
        1,
        ['first failed', 'second done'],
      ]);
      expect(model.requests[0].text).toContain('message 7');
      expect(result.effects).toMatchObject([{ stepId: 'order/1/mail', status: 'applied' }]);
    },
  );

  test('when no worker serves its queue in time', async () => {
    const far = executor('far', [spy('echo')], { taskType: 'clerk', taskQueue: `nobody-${randomUUID()}` });
    const { result, task } = await runTask(
      { team: [far, executor('near', [spy('echo')], { taskType: 'clerk' })] },
      { plan: chain(order('far')), limits: { orderTimeout: '4s' } },
    );
    expect([result.status, await board(task)]).toEqual(['done', ['far failed', 'near done']]);
  });

  test('when its workflow is terminated, but not while one of its writes is in doubt', async () => {
    const held = writeSpy('pay', { timeout: '10m', run: (_, { signal }) => untilAborted(signal) });
    const spare = spy('echo');
    const team = [executor('first', [held], { taskType: 'clerk' }), executor('second', [spare], { taskType: 'clerk' })];
    const { task, temporal } = await startTask({ team }, { plan: chain(order('first')) });
    await eventually(() => held.calls.length);
    await temporal.workflow.getHandle(held.calls[0].taskId).terminate();
    expect(await task.result()).toMatchObject({
      reason: { code: 'unknown_outcome' },
      effects: [{ status: 'unknown' }],
    });
    expect(spare.calls).toEqual([]);
  });
});

describe('commands reach sub-agents', () => {
  test('an abort does not wait for one that no worker has begun, and does not blame the queue', async () => {
    const far = executor('far', [spy('echo')], { taskQueue: `nobody-${randomUUID()}` });
    const { task } = await startTask({ team: [far] }, { plan: chain(order('far')), limits: { orderTimeout: '1h' } });
    await eventually(async () => (await task.status()).orders);
    await task.abort();
    expect([(await task.result()).status, await board(task)]).toEqual(['aborted', ['far aborted']]);
  });

  test('one that sends mail, waits for approval two levels down and resumes sends the mail once', async () => {
    const [mail, refund] = [writeSpy('mail'), writeSpy('refund', { approval: true })];
    const middle = defineAgent({
      name: 'middle',
      team: [executor('leaf', [mail, refund])],
      templates: { job: chain(order('leaf')) },
    });
    const { task, worker, agent, startWorker } = await startTask({ team: [middle] }, { plan: chain(order('middle')) });
    await reaches(task, 'waiting_input');
    await worker.shutdown();
    await startWorker(agent);
    const wait = await nextWait(task);
    expect(wait).toMatchObject({ kind: 'approval', tool: 'refund', taskId: mail.calls[0].taskId });
    await task.approve(wait.id, { by: 'lead' });
    await expect(task.approve(wait.id)).rejects.toThrow();
    expect((await task.result()).status).toBe('done');
    expect([mail.calls.length, refund.calls.length]).toEqual([1, 1]);
  });

  test("an abort fires a sub-agent's signal, and undoes the writes of all on their own queues", async () => {
    const undone = [];
    const undoable = (name) => writeSpy(name, { compensate: () => undone.push(name) });
    const slow = spy('slow', { timeout: '10m', run: (_, { signal }) => untilAborted(signal) });
    const far = executor('far', [undoable('far_write')], { taskQueue: `far-${randomUUID()}` });
    const plan = chain({ id: 'own', tool: 'own_write' }, order('far', { id: 'first' }), order('near'));
    const { task, startWorker } = await startTask(
      { tools: [undoable('own_write')], team: [far, executor('near', [undoable('near_write'), slow])] },
      { plan },
    );
    await startWorker(far, { taskQueue: far.taskQueue });
    await eventually(() => slow.calls.length);
    await task.abort();
    const result = await task.result();
    expect([result.status, slow.calls[0].signal.aborted, undone]).toEqual([
      'aborted',
      true,
      ['near_write', 'far_write', 'own_write'],
    ]);
    expect(statuses(result)).toEqual({ own: 'compensated', first: 'compensated', order: 'compensated' });
  });

  test("a controller's failure lets an executor's write finish, and undoes it", async () => {
    const held = gate();
    const pay = writeSpy('pay', { timeout: '1m', run: () => held.opened, compensate: () => {} });
    const fail = spy('fail', { timeout: '1m', run: () => eventually(() => pay.calls.length).then(refusing('No.')) });
    const steps = [order('x'), { id: 'fail', tool: 'fail' }];
    const { task, temporal } = await startTask({ tools: [fail], team: [executor('x', [pay])] }, { plan: { steps } });
    await eventually(async () => {
      const child = pay.calls[0] && (await temporal.workflow.getHandle(pay.calls[0].taskId).fetchHistory());
      return child?.events.some((event) => event.workflowExecutionSignaledEventAttributes);
    });
    await sleep(1_500);
    held.open();
    expect((await task.result()).effects).toMatchObject([{ status: 'undone' }]);
    expect(pay.calls[0].signal.aborted).toBe(false);
  });

  test('a pause holds an executor until the root is resumed', async () => {
    const held = gate();
    const [first, second] = [spy('first', { timeout: '1m', run: () => held.opened }), spy('second')];
    const { task, ynuo } = await startTask({ team: [executor('x', [first, second])] }, { plan: chain(order('x')) });
    await eventually(() => first.calls.length);
    await task.pause();
    const child = ynuo.task(first.calls[0].taskId);
    await reaches(child, 'paused');
    held.open();
    await eventually(async () => statuses(await child.status()).first === 'completed');
    expect(second.calls).toEqual([]);
    await task.resume();
    expect((await task.result()).status).toBe('done');
  });

  test('an executor whose controller was terminated stops', async () => {
    const slow = spy('slow', { timeout: '10m', run: (_, { signal }) => untilAborted(signal) });
    const { task, temporal, ynuo } = await startTask({ team: [executor('x', [slow])] }, { plan: chain(order('x')) });
    await eventually(() => slow.calls.length);
    await temporal.workflow.getHandle(task.id).terminate();
    expect((await ynuo.task(slow.calls[0].taskId).result()).status).toBe('aborted');
  });
});

test("children spend the root's budget", async () => {
  const model = await modelByRole({ text: 'Words.' });
  const team = ['one', 'two'].map((name) => defineAgent({ name, taskType: 'writer', model: model.config }));
  const write = (id) => ({ id, agent: 'one', mode: 'direct', instruction: `Write ${id}.` });
  const { result } = await runTask({ team }, { plan: chain(write('a'), write('b')), limits: { maxTokens: 1 } });
  expect(result).toMatchObject({
    status: 'failed',
    reason: { code: 'max_tokens' },
    output: { a: 'Words.' },
    usage: { modelCalls: 1 },
  });
});
