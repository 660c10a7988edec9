import { randomUUID } from 'node:crypto';
import { defaultPayloadConverter } from '@temporalio/common';
import { describe, expect, test } from 'vitest';
import { defineAgent } from 'ynuo';
import { chain, eventually, serve } from '../support/harness.js';
import { gate, refusing, spy, untilAborted } from '../support/tools.js';

/** A read and a write that share a resource. Each call runs until the test finishes it by its name, or it is stopped. */
async function sharing(limit) {
  const pool = randomUUID();
  const resource = { name: ({ tenant = '' }) => pool + tenant, limit };
  const started = [];
  const running = new Map();
  const run = async ({ name }, { signal }) => {
    const finished = gate();
    started.push(name);
    running.set(name, finished.open);
    await Promise.race([finished.opened, untilAborted(signal)]).finally(() => running.delete(name));
    return name;
  };
  const compensate = ({ name }, _output, context) => run({ name: `undo ${name}` }, context);
  const options = { resource, run, retries: 0, timeout: '5m' };
  const [read, write] = [spy('read', options), spy('write', { ...options, effect: 'write', compensate })];
  const tools = [read, write, spy('refuse', { run: refusing('No.') })];
  const { ynuo, temporal } = await serve(defineAgent({ name: 'a', tools }));

  const ticketsOf = async (task, tenant = '') => {
    const handle = temporal.workflow.getHandle(`ynuo-resource:${pool}${tenant}`);
    const { events = [] } = await handle.fetchHistory().catch(() => ({}));
    return events
      .flatMap((event) => event.workflowExecutionSignaledEventAttributes?.input.payloads ?? [])
      .filter((payload) => defaultPayloadConverter.fromPayload(payload).taskId === task.id).length;
  };
  /** Starts a task with a call for each name, and waits until the resource has heard of them. */
  const queue = async (tool, names, request = {}) => {
    const steps = names.map((name) => ({ id: name, tool, args: { name } }));
    const task = await ynuo.start({ plan: { steps }, ...request });
    await eventually(async () => (await ticketsOf(task, request.context?.tenant)) >= names.length);
    return task;
  };
  const runs = (name) => eventually(() => running.has(name));
  const finish = async (...names) => {
    for (const name of names) (await eventually(() => running.get(name)))();
  };
  return { temporal, read, write, started, running, ticketsOf, queue, runs, finish };
}

const statusesOf = (...tasks) => Promise.all(tasks.map(async (task) => (await task.result()).status));

describe('priority', () => {
  test('decides who is next, and never pre-empts a write', async () => {
    const { queue, runs, finish, started, write } = await sharing(1);
    const holder = await queue('write', ['holder'], { priority: 5 });
    await runs('holder');
    const low = await queue('write', ['low'], { priority: 5 });
    const high = await queue('write', ['high'], { priority: 1 });
    // A notice of pre-emption would reach the tool with its next heartbeat.
    await expect(eventually(() => write.calls[0].signal.aborted, 2_000)).rejects.toThrow();
    await finish('holder', 'high', 'low');
    expect(await statusesOf(holder, low, high)).toEqual(['done', 'done', 'done']);
    expect(started).toEqual(['holder', 'high', 'low']);
  });

  test('pre-empts a read, which is sent again with no retries to use, and twice at most', async () => {
    const { queue, runs, finish, started, running, read, ticketsOf } = await sharing(1);
    const reader = await queue('read', ['slow'], { priority: 5 });
    for (const [round, name] of ['first', 'second'].entries()) {
      await runs('slow');
      await queue('write', [name], { priority: 1 });
      await runs(name);
      expect([...running.keys()]).toEqual([name]);
      await eventually(async () => (await ticketsOf(reader)) === round + 2);
      await finish(name);
    }
    await runs('slow');
    const third = await queue('write', ['third'], { priority: 1 });
    await expect(eventually(() => read.calls[2].signal.aborted, 2_000)).rejects.toThrow();
    await finish('slow', 'third');
    expect(await statusesOf(reader, third)).toEqual(['done', 'done']);
    expect(started).toEqual(['slow', 'first', 'slow', 'second', 'slow', 'third']);
    expect(new Set(read.calls.map(({ requestId }) => requestId)).size).toBe(1);
  });
});

test('a task may use every slot while it is alone, and not while another waits', async () => {
  const { queue, finish, started, running } = await sharing(2);
  const greedy = await queue('write', ['g1', 'g2', 'g3'], { priority: 1 });
  await eventually(() => started.length === 2);
  const modest = await queue('write', ['modest'], { priority: 5 });
  await finish(started[0]);
  await eventually(() => started.length === 3);
  expect([...running.keys()]).toEqual([started[1], 'modest']);
  await finish('modest', ...['g1', 'g2', 'g3'].filter((name) => name !== started[0]));
  expect(await statusesOf(greedy, modest)).toEqual(['done', 'done']);
});

test('a name that depends on context gives each tenant its own slots', async () => {
  const { queue, runs, finish, started } = await sharing(1);
  const of = (tenant, name) => queue('write', [name], { context: { tenant } });
  const tasks = [await of('north', 'north1'), await of('north', 'north2'), await of('south', 'south1')];
  await Promise.all([runs('north1'), runs('south1')]);
  expect(started).not.toContain('north2');
  await finish('north1', 'north2', 'south1');
  expect(await statusesOf(...tasks)).toEqual(['done', 'done', 'done']);
});

// The lease is over ten minutes here, so none of these can pass by its running out.
describe('a slot comes back', () => {
  test('from a holder that is terminated, and passes over a waiter that was', async () => {
    const { queue, runs, finish, started, temporal } = await sharing(1);
    const holder = await queue('write', ['holder']);
    await runs('holder');
    const [gone, waiter] = [await queue('write', ['gone']), await queue('write', ['waiter'])];
    for (const { id } of [gone, holder]) await temporal.workflow.getHandle(id).terminate();
    await finish('waiter');
    expect(await statusesOf(waiter)).toEqual(['done']);
    expect(started).toEqual(['holder', 'waiter']);
  });

  test('from a holder that is aborted, and passes over a waiter that is paused', async () => {
    const { queue, runs, finish, started } = await sharing(1);
    const holder = await queue('read', ['holder']);
    await runs('holder');
    const [paused, waiter] = [await queue('read', ['paused']), await queue('read', ['waiter'])];
    await paused.pause();
    await holder.abort();
    await finish('waiter');
    await paused.resume();
    await finish('paused');
    expect(await statusesOf(holder, paused, waiter)).toEqual(['aborted', 'done', 'done']);
    expect(started).toEqual(['holder', 'waiter', 'paused']);
  });
});

test('an undo waits for a slot as its write did', async () => {
  const { queue, runs, finish, started, ticketsOf } = await sharing(1);
  const plan = chain({ id: 'book', tool: 'write', args: { name: 'book' } }, { id: 'fail', tool: 'refuse' });
  const doomed = await queue('write', ['book'], { plan });
  await runs('book');
  await queue('write', ['other']);
  await finish('book');
  await runs('other');
  await eventually(async () => (await ticketsOf(doomed)) === 2);
  expect(started).toEqual(['book', 'other']);
  await finish('other', 'undo book');
  expect((await doomed.result()).effects).toMatchObject([{ status: 'undone' }]);
});
