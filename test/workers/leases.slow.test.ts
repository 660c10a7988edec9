import { once } from 'node:events';
import { existsSync, rmSync } from 'node:fs';
import { createServer } from 'node:http';
import { connect as connectTcp, createServer as createTcpServer } from 'node:net';
import { join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { scriptedModel } from 'ynuo/testing';
import { chain, connect, eventually, historiesOf } from '../support/harness.js';
import { listenOnLoopback } from '../support/loopback.js';
import { hasPgBouncer, usePostgres } from '../support/postgres.js';
import { gate } from '../support/tools.js';
import { spawnWorker } from '../support/worker-process.js';

const postgres = usePostgres({ pooled: true });

/** The model, and calls of tasks whose ID begins with "held", are answered only once `release` is called. */
async function setUp() {
  const { ynuo, temporal, address, home, taskQueue } = await connect();
  const { open: release, opened } = gate();
  const posts = [];
  const service = createServer(async ({ url }, response) => {
    posts.push(url.slice(1 + taskQueue.length));
    if (url.includes('held')) await opened;
    response.end('ok');
  });
  const model = await scriptedModel(() => opened.then(() => 'Hello.'));
  onTestFinished(model.close);
  const env = { SERVICE_URL: (await listenOnLoopback(service)).origin, MODEL_URL: model.url };
  const config = resolve('test/workers/leases.config.mjs');
  const startWorker = (options = {}) => spawnWorker({ config, address, home, taskQueue, env, ...options });
  const call = (id, tool, args = {}) =>
    ynuo.start({ agent: 'plain', id: taskQueue + id, plan: chain({ id: 'a', tool, args }) });
  return { ynuo, temporal, posts, model, release, startWorker, call, file: join(home, 'blocking') };
}

const statusesOf = async (tasks) => new Set(await Promise.all(tasks.map(async (task) => (await task.result()).status)));

test('a blocked worker keeps its model calls and writes, and another takes what it has not begun', async () => {
  const { ynuo, posts, model, release, startWorker, call, file } = await setUp();
  // It goes on fetching workflow tasks while it has slots, and each of those costs seconds.
  await startWorker({ workerOptions: { maxConcurrentWorkflowTaskExecutions: 2 } });
  const tasks = await Promise.all([
    ...[1, 2, 3].map((n) => ynuo.start({ agent: 'thinking', goal: `Greet number ${n}`, mode: 'direct' })),
    ...[1, 2, 3].map((n) => call(`held-${n}`, 'post')),
  ]);
  await eventually(() => posts.length === 3 && model.requests.length === 3);
  tasks.push(await call('blocking', 'block', { file }));
  await eventually(() => existsSync(file));
  const later = await Promise.all([1, 2, 3, 4].map((n) => call(`later-${n}`, 'post')));
  await Promise.all([startWorker(), sleep(6_000)]);
  expect(await statusesOf(later)).toEqual(new Set(['done']));
  rmSync(file);
  await sleep(500);
  release();
  expect(await statusesOf(tasks)).toEqual(new Set(['done']));
  expect([posts.length, new Set(posts).size, model.requests.length]).toEqual([7, 7, 3]);
});

test('a local write that blocks its worker runs once, though another worker gets its workflow task', async () => {
  const { posts, startWorker, call } = await setUp();
  await Promise.all([startWorker(), startWorker()]);
  const { status } = await (await call('local', 'post_locally', { blockFor: 5_500 })).result();
  expect([status, posts]).toEqual(['done', ['local']]);
});

test("a tool's timeout holds while it spins", async () => {
  const { startWorker, call, file } = await setUp();
  await Promise.all([startWorker(), startWorker()]);
  const { reason } = await (await call('spinning', 'spin', { file })).result();
  expect([reason.code, existsSync(file)]).toEqual(['tool_timeout', true]);
});

test("a killed worker's call and workflow task are taken back before Temporal's timeouts", async () => {
  const { temporal, posts, release, startWorker, call } = await setUp();
  const victim = await startWorker();
  const write = await call('held', 'post');
  const { taskQueue } = await temporal.workflow.getHandle(write.id).describe();
  const args = [{ agent: 'plain', plan: chain({ id: 'a', tool: 'post_locally' }) }];
  // A long timeout, so that a slow machine can't reach it.
  const local = { workflowId: `${taskQueue}held-locally`, taskQueue, args, workflowTaskTimeout: '1m' };
  await temporal.workflow.start('agentTask', local);
  await eventually(() => posts.length === 2);
  await victim.kill();
  release();
  await startWorker();
  await Promise.all([write.result(), temporal.workflow.getHandle(local.workflowId).result()]);
  const failuresOf = async (id) =>
    (await historiesOf(temporal, id))[0].events.flatMap(
      (event) =>
        (event.activityTaskStartedEventAttributes?.lastFailure ?? event.workflowTaskFailedEventAttributes?.failure)
          ?.message ?? [],
    );
  expect(await failuresOf(write.id)).toEqual(['Its worker died.']);
  expect(await failuresOf(local.workflowId)).toEqual(['Its worker died or is blocked.']);
});

test.skipIf(!hasPgBouncer)('a worker that has lost Postgres keeps its write until it is frozen too', async () => {
  const { posts, release, startWorker, call } = await setUp();
  const databaseUrl = await postgres.createDatabase();
  const { port } = new URL(databaseUrl);
  const sockets = [];
  const link = createTcpServer((near) => {
    const far = connectTcp(Number(port), '127.0.0.1');
    sockets.push(...[near, far].map((socket) => socket.on('error', () => {})));
    near.pipe(far).pipe(near);
  }).unref();
  await once(link.listen(0, '127.0.0.1'), 'listening');
  const cutOff = await startWorker({ databaseUrl: databaseUrl.replace(`:${port}/`, `:${link.address().port}/`) });
  const task = await call('held', 'post');
  await eventually(() => posts.length === 1);
  await startWorker({ databaseUrl });
  link.close();
  for (const socket of sockets) socket.destroy();
  await sleep(6_000);
  expect(posts).toHaveLength(1);
  process.kill(cutOff.pid, 'SIGSTOP');
  // Well before the heartbeat timeout.
  await eventually(() => posts.length === 2, 25_000);
  release();
  expect((await task.result()).status).toBe('done');
});
