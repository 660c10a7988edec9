import { beforeEach, describe, expect, test } from 'vitest';
import { defineAgent } from 'ynuo';
import { z } from 'zod';
import { chain, eventually, historiesOf, nextWait, startTask, statuses } from '../../support/harness.js';
import { hasPgBouncer, usePostgres } from '../../support/postgres.js';
import { gate, spy, writeSpy } from '../../support/tools.js';

const waits = (task, index = 0) => eventually(async () => (await task.status()).steps[index]?.waitsFor);
const job = (options = {}, timeout = undefined) =>
  writeSpy('render', { run: ({ n = 0 }, context) => context.waitFor(`job-${n}`, { timeout }), ...options });
const render = { id: 'render', tool: 'render' };

const postgres = usePostgres({ pooled: true });

describe.for(['SQLite', 'Postgres'])('in %s', (store) => {
  beforeEach(({ skip }) => skip(store === 'Postgres' && !hasPgBouncer));
  const start = async (agent, request) =>
    startTask(agent, request, store === 'Postgres' ? { databaseUrl: await postgres.createDatabase() } : {});

  test('events that come early are kept in order, each goes to one step, and the same ID counts once', async () => {
    const hold = { id: 'hold', wait: { question: 'Go?' } };
    const plan = chain(hold, { id: 'ticks', forEach: [1, 2, 3], wait: { event: 'tick-{{inputs.n}}' } });
    const { task, temporal } = await start({}, { plan, inputs: { n: 7 } });
    for (const id of ['a', 'a', 'b']) await task.emit('tick-7', id, { id });
    await task.emit('other', 'x');
    await task.answer((await nextWait(task)).id, 'yes');
    expect(await waits(task, 1)).toBe('the event "tick-7"');
    const handle = temporal.workflow.getHandle(task.id);
    await expect(handle.executeUpdate('event', { args: [{ value: 1 }] })).rejects.toThrow();
    await handle.executeUpdate('event', { args: [{ name: 'tick-7', value: 'c'.repeat(5_000) }] });
    expect((await task.result()).output.toSorted()).toEqual(['a', 'b', 'c'.repeat(5_000)]);
  });

  test("a job holds no slot, and its event's value passes the tool's schema", async () => {
    const tool = job({
      resource: { name: `farm-${Math.random()}`, limit: 1 },
      output: z.object({ at: z.coerce.number() }),
    });
    const plan = chain({ ...render, forEach: [1, 2], args: { n: '{{item}}' } });
    const { task } = await start({ tools: [tool], limits: { maxParallelTools: 1 } }, { plan });
    await eventually(() => tool.calls.length === 2);
    for (const n of [2, 1]) await task.emit(`job-${n}`, { at: String(n) });
    const { output, effects } = await task.result();
    expect([output, effects.map(({ status }) => status)]).toEqual([
      [{ at: 1 }, { at: 2 }],
      ['applied', 'applied'],
    ]);
    expect(tool.calls).toHaveLength(2);
  });
});

test('a timeout fails a wait step and a read, and leaves a write unknown without sending it again', async () => {
  const [write, read] = [
    job({ reconcile: () => ({ outcome: 'absent' }) }, '200ms'),
    job({ name: 'look', effect: 'read' }, '200ms'),
  ];
  const steps = [
    render,
    { id: 'look', tool: 'look', onError: 'continue' },
    { id: 'hold', wait: { event: 'never', timeout: '200ms' }, onError: 'continue' },
  ];
  const { task } = await startTask({ tools: [write, read] }, { plan: { steps, output: '{{steps.render}}' } });
  const wait = await nextWait(task);
  expect(wait).toMatchObject({ kind: 'unknown_outcome', message: expect.stringContaining('"job-0" did not arrive') });
  await task.emit('job-0', 'late');
  await task.resolve(wait.id, 'absent');
  const result = await task.result();
  expect([result.output, write.calls.length, read.calls.length]).toEqual(['late', 1, 1]);
  expect(result.steps.map(({ error }) => error?.code)).toEqual([undefined, 'tool_timeout', 'no_event']);
});

test('an abort undoes a job whose event has come, and reports one without its event as unknown', async () => {
  const undone = [];
  const tool = job({ compensate: (_args, output) => undone.push(output), reconcile: () => ({ outcome: 'absent' }) });
  const plan = chain({ ...render, forEach: [1, 2], args: { n: '{{item}}' } });
  const { task } = await startTask({ tools: [tool] }, { plan });
  await eventually(async () => (await task.status()).steps[0]?.status === 'waiting' && tool.calls.length === 2);
  await task.pause();
  await task.emit('job-1', 'film');
  await task.abort();
  const { effects } = await task.result();
  expect([undone, effects.map(({ status }) => status)]).toEqual([['film'], ['undone', 'unknown']]);
});

test("an event that is sent to the root task reaches a sub-agent's call, and is masked from there on", async () => {
  const clerk = defineAgent({ name: 'clerk', tools: [job()], templates: { go: chain(render) } });
  const plan = chain({ id: 'order', agent: 'clerk', instruction: 'Render.', template: 'go' });
  const { task, ynuo } = await startTask({ team: [clerk] }, { agent: 'a', plan });
  await waits(
    ynuo.task(
      await eventually(async () => (await task.status()).orders?.[0].id).then(async (id) => {
        await eventually(() =>
          ynuo
            .task(id)
            .status()
            .catch(() => undefined),
        );
        return id;
      }),
    ),
  );
  await task.emit('job-0', { password: 'hunter2hunter2' });
  expect((await task.result()).output).toEqual({ password: '[SECRET_1]' });
  expect((await task.result({ unmask: true })).output).toEqual({ password: 'hunter2hunter2' });
});

test("a tool that doesn't return its waitFor is told so", async () => {
  const tool = job({ run: async (_args, context) => ({ ...(await context.waitFor('done')) }) });
  const { task } = await startTask({ tools: [tool] }, { plan: chain(render) });
  expect((await task.result()).reason.message).toContain('must return what context.waitFor gives');
});

test("a call's progress shows in the status, masked, and adds nothing to the history", async () => {
  const held = gate();
  const run = async (_args, { progress }) => {
    for (let done = 1; done <= 5_000; done += 1) progress({ done, password: 'hunter2hunter2' });
    await held.opened;
    return 'ok';
  };
  const plan = chain({ id: 'copy', tool: 'copy' });
  const { task, temporal } = await startTask({ tools: [spy('copy', { run, timeout: '1m' })] }, { plan });
  expect(await eventually(async () => (await task.status()).steps[0]?.progress)).toEqual({
    done: 5_000,
    password: '[SECRET_1]',
  });
  held.open();
  expect(statuses(await task.result())).toEqual({ copy: 'completed' });
  expect((await historiesOf(temporal, task.id))[0].events.length).toBeLessThan(50);
});
