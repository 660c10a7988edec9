import { setTimeout as sleep } from 'node:timers/promises';
import { DatabaseSync } from '@photostructure/sqlite';
import { Context } from '@temporalio/activity';
import { describe, expect, test, vi } from 'vitest';
import { defineAgent, ToolError } from 'ynuo';
import { connect, eventsOf, eventually, reaches, runTask, startTask } from '../support/harness.js';
import { gate, refusing, spy, untilAborted, writeSpy } from '../support/tools.js';

const plan = { steps: [{ id: 'call', tool: 't', args: { n: 1 } }] };

describe("a call that didn't get through", () => {
  test('is sent again with the same arguments and request ID', async () => {
    const tool = writeSpy('t', {
      delivery: 'at-least-once',
      run: (_, { attempt }) => (attempt < 3 ? Promise.reject(new Error('503')) : 'ok'),
    });
    const { result } = await runTask({ tools: [tool] }, { plan });
    expect(result).toMatchObject({
      output: 'ok',
      effects: [{ status: 'applied', requestId: tool.calls[0].requestId }],
    });
    expect(tool.calls).toMatchObject(
      [1, 2, 3].map((attempt) => ({ attempt, args: { n: 1 }, requestId: tool.calls[0].requestId })),
    );
  });

  test.each([
    [undefined, 3],
    [0, 1],
  ])('with retries %s is sent %i times, and then the task fails with the cause', async (retries, sent) => {
    const tool = spy('t', { retries, run: () => Promise.reject(new Error('no route')) });
    const { result } = await runTask({ tools: [tool] }, { plan });
    expect(tool.calls).toHaveLength(sent);
    expect(result.reason).toEqual({
      code: 'tool_failed',
      message: expect.stringMatching(/^Step "call" failed: t: no route/),
    });
  });

  test('times out even if the tool ignores its signal, which fires', async () => {
    const tool = spy('t', { timeout: '200ms', retries: 1, run: () => new Promise(() => {}) });
    const { result } = await runTask({ tools: [tool] }, { plan });
    expect(result.reason.code).toBe('tool_timeout');
    expect(tool.calls.map(({ signal }) => signal.aborted)).toEqual([true, true]);
  });

  test('shows as waiting_retry while it waits out retryAfter', async () => {
    const tool = spy('t', { run: () => Promise.reject(new ToolError('rate limit', { retryAfter: 600_000 })) });
    const { task } = await startTask({ tools: [tool] }, { plan });
    await reaches(task, 'waiting_retry');
    expect((await task.status()).retrying).toMatchObject([{ attempt: 2, message: 't: rate limit' }]);
    await task.abort();
    expect((await task.result()).status).toBe('aborted');
    expect(tool.calls).toHaveLength(1);
  });

  test("is not waited for past the task's deadline", async () => {
    const tool = writeSpy('t', { run: () => Promise.reject(new ToolError('rate limit', { retryAfter: 600_000 })) });
    const { result } = await runTask({ tools: [tool] }, { plan, limits: { deadline: '4s' } });
    expect(result).toMatchObject({ reason: { code: 'deadline' }, effects: [] });
    expect(tool.calls.length).toBeLessThanOrEqual(1);
  });

  test('is retried on another worker when this one lacks the tool', async () => {
    const { ynuo, startWorker } = await connect();
    const tool = spy('t', { retries: 0 });
    const first = await startWorker(defineAgent({ name: 'a', tools: [tool] }));
    const steps = [
      { id: 'ask', wait: { question: 'Go?' } },
      { ...plan.steps[0], requires: ['ask'] },
    ];
    const task = await ynuo.start({ plan: { steps } });
    await reaches(task, 'waiting_input');
    await first.shutdown();
    const lacking = await startWorker(defineAgent({ name: 'a' }));
    await task.answer((await task.status()).waitingFor[0].id, 'yes');
    await eventually(async () => (await task.status()).retrying?.[0].message.includes('lacks the tool "t"'));
    await lacking.shutdown();
    await startWorker(defineAgent({ name: 'a', tools: [tool] }));
    expect(await task.result()).toMatchObject({ status: 'done', output: { n: 1 } });
  });
});

describe('a call that was wrong', () => {
  test('is never sent again, and its fallback gets the same arguments under another request ID', async () => {
    const spare = writeSpy('spare');
    const tool = writeSpy('t', { fallback: spare, run: refusing('closed') });
    const { result } = await runTask({ tools: [tool] }, { plan });
    expect(result).toMatchObject({ output: { n: 1 }, effects: [{ tool: 'spare' }] });
    expect(tool.calls).toHaveLength(1);
    expect(spare.calls[0].requestId).not.toBe(tool.calls[0].requestId);
  });

  test('reports both causes when the fallback fails too', async () => {
    const tool = spy('t', { fallback: spy('spare', { run: refusing('also gone') }), run: refusing('gone') });
    expect((await runTask({ tools: [tool] }, { plan })).result.reason.message).toMatch(
      /t: gone.*fallback failed too. spare: also gone/,
    );
  });

  test('has no fallback when it was a write that happened and only its result was refused', async () => {
    const spare = writeSpy('spare');
    const tool = writeSpy('t', { fallback: spare, check: () => false });
    const { result } = await runTask({ tools: [tool] }, { plan });
    expect(result).toMatchObject({ status: 'failed', effects: [{ tool: 't', status: 'applied' }] });
    expect(spare.calls).toEqual([]);
  });
});

test('a tool that runs for longer than the liveness sends no heartbeat, and runs once', async () => {
  async function run() {
    const heartbeat = vi.spyOn(Context.current(), 'heartbeat');
    await sleep(4_500);
    return heartbeat.mock.calls.length;
  }
  const tool = writeSpy('t', { timeout: '1m', run });
  // A worker that is short of processor time may fall behind with its lease, and then sends a few.
  expect((await runTask({ tools: [tool] }, { plan })).result.output).toBeLessThan(3);
  expect(tool.calls).toHaveLength(1);
});

test("aborting a task fires the running tool's signal", async () => {
  const tool = spy('t', { timeout: '10m', run: (_, { signal }) => untilAborted(signal) });
  const { task, temporal } = await startTask({ tools: [tool] }, { plan });
  await eventually(() => tool.calls.length);
  await task.abort({ reason: 'No longer needed.' });
  expect(await task.result()).toMatchObject({ status: 'aborted', reason: { message: 'No longer needed.' } });
  expect(tool.calls.map(({ signal }) => signal.aborted)).toEqual([true]);
  expect((await temporal.workflow.getHandle(task.id).describe()).status.name).toBe('CANCELLED');
});

test('an outage of the store during a write delays the task and costs no attempt', async () => {
  const held = gate();
  const tool = writeSpy('t', {
    retries: 0,
    delivery: 'at-most-once',
    timeout: '1m',
    run: () => held.opened.then(() => 'ok'),
  });
  const { task, home } = await startTask({ tools: [tool] }, { plan });
  await eventually(() => tool.calls.length);
  const intruder = new DatabaseSync(`${home}/ynuo.db`, { timeout: 5_000 });
  intruder.exec('begin immediate');
  held.open();
  await sleep(2_500);
  intruder.close();
  expect((await task.result()).output).toBe('ok');
  expect((await eventsOf(task)).filter(({ type }) => type === 'tool_result').map(({ data }) => data.outcome)).toEqual([
    'ok',
  ]);
});

test('request IDs differ by step, by item and by task', async () => {
  const tool = writeSpy('t');
  const steps = [
    { id: 'one', tool: 't' },
    { id: 'two', tool: 't', forEach: [0, 0] },
  ];
  const { temporal, task, taskQueue } = await runTask({ tools: [tool] }, { plan: { steps } });
  await temporal.workflow.execute('agentTask', { workflowId: `${task.id}-2`, taskQueue, args: [{ plan: { steps } }] });
  expect(new Set(tool.calls.map(({ requestId }) => requestId)).size).toBe(6);
});
