import { randomUUID } from 'node:crypto';
import { Client } from '@temporalio/client';
import { describe, expect, onTestFinished, test } from 'vitest';
import { defineAgent } from 'ynuo';
import { createClient } from 'ynuo/client';
import { erasePrunedTasks } from '../../src/platform/store/removal/erasure.js';
import { removeTree } from '../../src/platform/store/removal/pruning.js';
import { ynuo as command, emptyHome, opened } from '../platform/store/support.js';
import {
  chain,
  connect,
  eventsOf,
  eventually,
  modelByRole,
  nextWait,
  statuses,
  untilIdle,
} from '../support/harness.js';
import { hasPostgres, usePostgres } from '../support/postgres.js';
import { gate, spy, writeSpy } from '../support/tools.js';

const all = async (items) => {
  const found = [];
  for await (const item of items) found.push(item);
  return found;
};

const payment = chain({ id: 'find', tool: 'find' }, { id: 'pay', tool: 'pay', args: { cents: 5 } });
const principal = { id: 'ann' };

async function shop({ databaseUrl = undefined, approval = false, model = undefined, find = undefined } = {}) {
  const setting = await connect();
  const { temporal, taskQueue, home } = setting;
  const pay = writeSpy('pay', { approval });
  const tools = [spy('find', { run: find ?? (() => 'x'.repeat(5_000)) }), pay];
  const agent = defineAgent({ name: 'shop', tools, model });
  const start = () => setting.startWorker(agent, { databaseUrl });
  const clientWith = async (options) => {
    const client = await createClient({ client: temporal, taskQueue, ...options });
    onTestFinished(() => client.close());
    return client;
  };
  return { ...setting, pay, start, clientWith, worker: await start(), ynuo: await clientWith({ home, databaseUrl }) };
}

/** As Temporal does when its retention is over. */
async function forget(temporal, workflowId) {
  await temporal.workflowService.deleteWorkflowExecution({ namespace: 'default', workflowExecution: { workflowId } });
  const isGone = () =>
    temporal.workflow
      .getHandle(workflowId)
      .describe()
      .then(
        () => false,
        () => true,
      );
  await eventually(
    async () => (await isGone()) && (await temporal.workflow.count(`WorkflowId = '${workflowId}'`)).count === 0,
    120_000,
  );
}

async function reset(temporal, workflowId, choose) {
  const { events } = await temporal.workflow.getHandle(workflowId).fetchHistory();
  await temporal.workflowService.resetWorkflowExecution({
    namespace: 'default',
    workflowExecution: { workflowId },
    workflowTaskFinishEventId: choose(events).eventId,
    requestId: randomUUID(),
    // Signals and updates.
    resetReapplyExcludeTypes: [1, 2],
  });
}

const postgres = hasPostgres ? usePostgres() : undefined;

describe.each(hasPostgres ? ['SQLite', 'Postgres'] : ['SQLite'])('on %s', (database) => {
  const newDatabase = () => (database === 'Postgres' ? postgres.createDatabase() : undefined);

  test('a task that Temporal has deleted is read from the store, with a worker or without', async () => {
    const databaseUrl = await newDatabase();
    const { ynuo, temporal, worker, home, address, taskQueue, clientWith } = await shop({ databaseUrl });
    const task = await ynuo.start({ plan: payment, principal, goal: 'Pay order 7' });
    const [result, status, events] = [await task.result(), await task.status(), await eventsOf(task)];
    await forget(temporal, task.id);
    const { outputRef } = events.find(({ type }) => type === 'tool_result').data;
    const expectKnownTo = async (client) => {
      const again = client.task(task.id);
      expect([await again.result(), await again.status(), await eventsOf(again)]).toEqual([result, status, events]);
      expect(await again.read(outputRef)).toHaveLength(5_000);
      expect(await all(client.list({ taskQueue, principal: 'ann' }))).toMatchObject([{ id: task.id, state: 'done' }]);
      expect(await client.usage()).toMatchObject({ tasks: 1 });
      await expect(again.abort()).rejects.toMatchObject({ code: 'task_ended' });
      await expect(client.task('never').result()).rejects.toMatchObject({ code: 'unknown_task' });
    };
    await expectKnownTo(await clientWith({}));
    await worker.shutdown();
    await expectKnownTo(ynuo);
    const env = { TEMPORAL_ADDRESS: address, YNUO_HOME: home, YNUO_DATABASE_URL: databaseUrl };
    expect((await command(env, 'show', task.id)).stdout).toMatch(/State +done[\s\S]*Pay order 7[\s\S]*applied +pay/);
  });

  test('an ID runs once after Temporal has deleted its task, and after it is pruned, until it is erased', async () => {
    const databaseUrl = await newDatabase();
    const { ynuo, temporal, worker, start, home, taskQueue, clientWith, pay } = await shop({ databaseUrl });
    const requests = [1, 2, 3, 4].map(() => ({ id: randomUUID(), plan: payment, principal }));
    const results = await Promise.all(requests.map(async (request) => (await ynuo.start(request)).result()));
    await Promise.all(requests.map(({ id }) => forget(temporal, id)));
    const [same, other, unserved, pruned] = requests;
    const [bare, refusal] = [await clientWith({}), { code: 'id_in_use' }];
    for (const client of [ynuo, bare]) {
      expect(await (await client.start(same)).result()).toEqual(results[0]);
      await expect(client.start({ ...other, goal: 'Other' }).then((task) => task.result())).rejects.toMatchObject(
        refusal,
      );
    }
    expect(await (await bare.start(other)).result()).toEqual(results[1]);

    // With neither a worker nor the store, only the reads can tell.
    await worker.shutdown();
    const doubtful = await bare.start({ ...unserved, principal: { id: 'bob' } });
    expect(await ynuo.task(unserved.id).result()).toEqual(results[2]);
    await start();
    await expect(doubtful.result()).rejects.toMatchObject(refusal);
    await expect(eventsOf(doubtful)).rejects.toMatchObject(refusal);

    const store = await opened(home, databaseUrl);
    await removeTree(store.db, (await store.tasks.locate(pruned.id)).root, Date.now() + 1);
    const startPlainly = () =>
      temporal.workflow.execute('agentTask', { workflowId: pruned.id, taskQueue, args: [{ plan: payment }] });
    await expect(startPlainly()).rejects.toMatchObject({ cause: { type: 'id_in_use' } });
    for (const client of [ynuo, bare]) {
      await expect((await client.start(pruned)).result()).rejects.toThrow('has run and been pruned');
      await expect(client.start({ ...pruned, goal: 'Other' })).rejects.toMatchObject(refusal);
    }
    expect(pay.calls).toHaveLength(4);
    await erasePrunedTasks(store.db, principal.id);
    expect((await startPlainly()).status).toBe('done');
  }, 240_000);

  test('a client with the store starts no workflow and sends no query to read', async () => {
    const databaseUrl = await newDatabase();
    const model = await modelByRole({ text: { text: 'Hello there.' } });
    const { ynuo, temporal, home, clientWith } = await shop({ databaseUrl, approval: true, model: model.config });
    const sent = [];
    const note = (name) => (input, next) => sent.push(name) && next(input);
    const interceptors = { workflow: [{ startWithDetails: note('start'), query: note('query') }] };
    const reader = await clientWith({
      client: new Client({ connection: temporal.connection, interceptors }),
      home,
      databaseUrl,
    });
    const turn = await ynuo.send({ session: 's', text: 'Hi', mode: 'direct' });
    const text = (await all(reader.task(turn.id).stream())).map((part) => part.text ?? '');
    expect(text.join('')).toBe('Hello there.');
    expect(await reader.messages({ session: 's' })).toMatchObject([{ text: 'Hi' }, { text: 'Hello there.' }]);

    const { id } = await ynuo.start({ plan: payment });
    for await (const { type, status } of reader.task(id).watch()) {
      const [wait] = type === 'status' ? status.waitingFor : [];
      if (!wait) continue;
      expect(statuses(await reader.task(id).status())).toEqual({ find: 'completed', pay: 'waiting' });
      expect(await all(reader.waiting())).toMatchObject([{ id: wait.id, rootTaskId: id, args: { cents: 5 } }]);
      await reader.task(id).approve(wait.id);
      expect([(await reader.task(id).status()).waitingFor, await all(reader.waiting())]).toEqual([[], []]);
    }
    expect(await reader.task(id).result()).toMatchObject({ status: 'done' });
    expect(await reader.usage()).toMatchObject({ tasks: 2, modelCalls: 1 });
    expect(sent).toEqual([]);
    await reader.start({ plan: payment });
    expect(sent).toEqual(['start']);
  });
});

test('a client on the wrong store says so', async () => {
  const { ynuo, clientWith } = await shop();
  const { id } = await ynuo.start({ plan: payment });
  await ynuo.task(id).result();
  const home = emptyHome();
  await opened(home);
  const lost = await clientWith({ home });
  const reads = [
    () => lost.task(id).status(),
    () => eventsOf(lost.task(id)),
    () => lost.usage(),
    () => all(lost.waiting()),
  ];
  for (const read of reads) await expect(read()).rejects.toMatchObject({ code: 'wrong_store' });
});

test("the next status shows what a plain client's signal did", async () => {
  const { opened: held, open } = gate();
  const { ynuo, temporal, pay } = await shop({ find: () => held });
  const task = await ynuo.start({ plan: payment });
  await eventually(async () => statuses(await task.status()).find === 'running');
  const workflow = temporal.workflow.getHandle(task.id);
  for (const [name, state] of Array(5)
    .fill([
      ['pause', 'paused'],
      ['resume', 'executing'],
    ])
    .flat()) {
    await workflow.signal(name);
    const status = await task.status();
    expect([status.state, status.record.at(-1).message.split(':')[0]]).toEqual([state, state]);
  }
  open();
  expect([(await task.result()).status, pay.calls.length]).toEqual(['done', 1]);
});

test('a terminated task leaves the inbox and ends its followers, and stays known', async () => {
  const { ynuo, temporal, taskQueue } = await shop({ approval: true });
  const task = await ynuo.start({ plan: payment });
  await nextWait(task);
  const following = eventsOf(task);
  await temporal.workflow.getHandle(task.id).terminate();
  expect(await all(ynuo.waiting())).toEqual([]);
  expect((await following).map(({ type }) => type)).toContain('waiting');
  const expectStopped = async () => {
    expect(await task.result()).toMatchObject({ status: 'aborted', reason: { code: 'terminated' }, effects: [] });
    expect(statuses(await task.status())).toEqual({ find: 'completed', pay: 'pending' });
    await expect.poll(() => all(ynuo.list({ taskQueue }))).toMatchObject([{ id: task.id, state: 'aborted' }]);
  };
  await expectStopped();
  await forget(temporal, task.id);
  await expectStopped();
});

test.each([
  ['its first workflow task', (events) => events.find((event) => event.workflowTaskCompletedEventAttributes)],
  [
    'where it waited',
    (events) => {
      const verdict = events.findIndex((event) => event.workflowExecutionUpdateAcceptedEventAttributes);
      return events.slice(0, verdict).findLast((event) => event.workflowTaskCompletedEventAttributes);
    },
  ],
])('an ended task that is reset to %s is open again, and asks again', async (_, choose) => {
  const { ynuo, temporal, taskQueue } = await shop({ approval: true });
  const task = await ynuo.start({ plan: payment });
  const wait = await nextWait(task);
  await untilIdle(temporal, task.id);
  await task.reject(wait.id);
  expect((await task.result()).status).toBe('failed');
  await reset(temporal, task.id, choose);
  await nextWait(task);
  await untilIdle(temporal, task.id);
  const status = await task.status();
  expect([status.state, statuses(status)]).toEqual(['waiting_input', { find: 'completed', pay: 'waiting' }]);
  expect(await all(ynuo.waiting())).toMatchObject([{ id: wait.id }]);
  await expect.poll(() => all(ynuo.list({ taskQueue }))).toMatchObject([{ id: task.id, state: 'waiting_input' }]);
  await task.approve(wait.id);
  expect((await task.result()).status).toBe('done');
  await expect.poll(() => all(ynuo.list({ taskQueue }))).toMatchObject([{ id: task.id, state: 'done' }]);
});
