// What docs/guides/temporal.md says of a task as a child, under a Schedule and under Worker Versioning.
import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { CancelledFailure } from '@temporalio/client';
import { bundleWorkflowCode, DefaultLogger, NativeConnection, Worker } from '@temporalio/worker';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { defineAgent } from 'ynuo';
import { createActivities } from 'ynuo/worker';
import { findTemporalCli } from '../../src/server/find-cli.js';
import { chain, connect, eventually, historiesOf, nextWait, serve } from '../support/harness.js';
import { root, runCommand } from '../support/manual.js';
import { startTemporal } from '../support/temporal-server.js';
import { gate, refusing, spy, writeSpy } from '../support/tools.js';
import { guideTest } from './guide.js';

// This server calls a history long after a few steps, so that tasks continue as new.
let server = null;
beforeAll(async () => {
  server = await startTemporal({ settings: ['limit.historyCount.suggestContinueAsNew=50'] });
});
afterAll(() => server.stop());

describe("a task as a child of the example's workflow", () => {
  const handedOver = 'Our staff will check the refund of order 7.';
  let workflowBundle = null;
  beforeAll(async () => {
    const workflowsPath = join(root, 'examples/own-worker/workflows.ts');
    workflowBundle = await bundleWorkflowCode({ workflowsPath, logger: new DefaultLogger('ERROR') });
  });

  async function returnOrder(toolOptions) {
    const { ynuo, temporal, address, taskQueue, home } = await connect(server);
    const [told, undone] = [[], []];
    const refund = writeSpy('refund_order', { compensate: () => void undone.push('refund'), ...toolOptions });
    const own = createActivities({ agents: [defineAgent({ name: 'support', tools: [refund] })], home, taskQueue });
    const activities = { ...own, tellCustomer: async (message) => told.push(message) && message };
    const connection = await NativeConnection.connect({ address });
    const options = { debugMode: true, maxHeartbeatThrottleInterval: 250 };
    const worker = await Worker.create({ connection, taskQueue, workflowBundle, activities, ...options });
    const finished = gate();
    const running = worker.runUntil(finished.opened);
    onTestFinished(async () => {
      finished.open();
      await running;
      await own.close();
      await connection.close();
    });
    const parent = await temporal.workflow.start('returnOrder', { workflowId: taskQueue, taskQueue, args: ['7'] });
    const started = await eventually(async () =>
      (await parent.fetchHistory()).events.find((event) => event.childWorkflowExecutionStartedEventAttributes),
    );
    const task = ynuo.task(started.childWorkflowExecutionStartedEventAttributes.workflowExecution.workflowId);
    return { temporal, parent, task, refund, told, undone };
  }

  /** The refund is in flight, and lands only once the task is being stopped. */
  async function midRefund() {
    const run = (_, { signal }) => new Promise((resolve) => signal.addEventListener('abort', () => resolve('Paid.')));
    const order = await returnOrder({ run });
    await eventually(() => order.refund.calls.length);
    return order;
  }

  test('the parent goes on when the task is aborted', async () => {
    const { parent, task, undone } = await midRefund();
    await task.abort();
    expect([await parent.result(), undone]).toEqual([handedOver, ['refund']]);
    expect(await task.result()).toMatchObject({ status: 'aborted', effects: [{ status: 'undone' }] });
  });

  test('the parent goes on when the task is terminated', async () => {
    const { temporal, parent, task } = await returnOrder({ approval: true });
    await nextWait(task);
    await temporal.workflow.getHandle(task.id).terminate();
    expect(await parent.result()).toBe(handedOver);
  });

  test("the parent doesn't deny a refund that a failed task has made", async () => {
    const output = { type: 'object', required: ['refundId'] };
    const { parent, task } = await returnOrder({ output, compensate: refusing('Too late.') });
    expect(await parent.result()).toBe(handedOver);
    expect(await task.result()).toMatchObject({ status: 'failed', effects: [{ status: 'undo_failed' }] });
  });

  test('a cancelled parent waits for the rollback, and ends as cancelled', async () => {
    const { parent, task, told, undone } = await midRefund();
    await parent.cancel();
    await expect(parent.result()).rejects.toMatchObject({ cause: expect.any(CancelledFailure) });
    expect([undone, told]).toEqual([['refund'], []]);
    expect((await task.result()).status).toBe('aborted');
  });

  test('the task of a terminated parent rolls back', async () => {
    const { parent, task, undone } = await midRefund();
    await parent.terminate();
    expect([(await task.result()).status, undone]).toEqual(['aborted', ['refund']]);
  });

  test.each(['cancel', 'terminate'])("a parent's %s reaches a task that has continued as new", async (stop) => {
    const { temporal, parent, task } = await returnOrder({ approval: true });
    await nextWait(task);
    while ((await historiesOf(temporal, task.id)).length < 2) await task.pause().then(() => task.resume());
    await parent[stop]();
    await expect(temporal.workflow.getHandle(task.id).result()).rejects.toMatchObject({
      cause: expect.any(CancelledFailure),
    });
    await expect(parent.result()).rejects.toThrow();
    expect((await parent.describe()).status.name).toBe(stop === 'cancel' ? 'CANCELLED' : 'TERMINATED');
  });
});

describe('tasks of a Schedule', () => {
  const plan = chain({ id: 'book', tool: 'book' }, { id: 'pay', tool: 'pay' });

  async function nightly({ approval = false, ...request } = {}) {
    const undone = [];
    const book = writeSpy('book', { compensate: () => void undone.push('book') });
    const pay = writeSpy('pay', { approval });
    const { ynuo, temporal, taskQueue } = await serve(defineAgent({ name: 'books', tools: [book, pay] }), {
      address: server.address,
    });
    const id = randomUUID();
    const args = [{ plan, ...request }];
    const schedule = await temporal.schedule.create({
      scheduleId: id,
      spec: { calendars: [{ hour: 2 }] },
      // Only a backfill fires it, so no test depends on the clock.
      state: { paused: true },
      action: { type: 'startWorkflow', workflowType: 'agentTask', workflowId: id, taskQueue, args },
    });
    const fire = (day, overlap = 'SKIP') =>
      schedule.backfill({ start: new Date(Date.UTC(2024, 0, day)), end: new Date(Date.UTC(2024, 0, day, 3)), overlap });
    const info = async () => (await schedule.describe()).info;
    const run = async (index) => (await eventually(async () => (await info()).recentActions[index])).action.workflow;
    const task = async (index) => ynuo.task((await run(index)).workflowId);
    return { temporal, id, fire, info, run, task, pay, undone };
  }

  test('each time is a task with request IDs of its own, and no time runs twice', async () => {
    const { temporal, id, fire, run, task, pay } = await nightly();
    // The server can lose one of two backfills that reach it together.
    for (const [index, day] of [1, 2, 1].entries()) await fire(day, 'BUFFER_ALL').then(() => run(index));
    const { workflowId, firstExecutionRunId } = await run(2);
    await expect(temporal.workflow.getHandle(workflowId, firstExecutionRunId).result()).rejects.toMatchObject({
      cause: { type: 'id_in_use' },
    });
    for (const day of [1, 2]) {
      const taskId = `${id}-2024-01-0${day}T02:00:00Z`;
      expect(await (await task(day - 1)).result()).toMatchObject({ taskId, status: 'done' });
    }
    expect([pay.calls.length, new Set(pay.calls.map(({ requestId }) => requestId)).size]).toEqual([2, 2]);
  });

  test('SKIP drops a run while a task waits for its approval, and the next task needs its own', async () => {
    const { fire, info, task, pay } = await nightly({ approval: true });
    await fire(1);
    const first = await task(0);
    const wait = await nextWait(first);
    await fire(2);
    await eventually(async () => (await info()).numActionsSkippedOverlap === 1);
    await first.approve(wait.id);
    expect((await first.result()).status).toBe('done');
    await fire(3, 'BUFFER_ONE');
    const next = await task(1);
    await nextWait(next);
    expect([next.id, pay.calls.length]).toEqual([expect.stringContaining('2024-01-03'), 1]);
  });

  test.each([
    ['CANCEL_OTHER', ['book']],
    ['TERMINATE_OTHER', []],
  ])('%s ends a waiting task and undoes %j', async (overlap, expected) => {
    const { fire, task, undone } = await nightly({ approval: true });
    await fire(1);
    await nextWait(await task(0));
    await fire(2, overlap);
    await nextWait(await task(1));
    expect([(await (await task(0)).result()).status, undone]).toEqual(['aborted', expected]);
  });

  test.each([{ interactive: false }, { limits: { deadline: '1s' } }])(
    '%j ends a task that nobody approves',
    async (request) => {
      const { fire, task, pay } = await nightly({ approval: true, ...request });
      await fire(1);
      expect([(await (await task(0)).result()).status, pay.calls]).toEqual(['failed', []]);
    },
  );
});

for (const [behavior, move, expected] of [
  ['PINNED', 'stay on the old', '1'],
  ['AUTO_UPGRADE', 'move to the new', '2'],
])
  guideTest(
    'temporal.md',
    `with ${behavior}, an open task, its later runs and its sub-agent ${move} version`,
    async (guide) => {
      guide.expectExcerpt('executeChild', 'examples/own-worker/workflows.ts');
      guide.expectExcerpt('schedule.create', 'examples/schedule/create.ts');
      const { ynuo, temporal, address, home, taskQueue, startWorker } = await connect(server);
      // A deployment of its own for each case.
      const { versioned } = await guide.run('versioned.ts', { replace: { shop: taskQueue, PINNED: behavior } });

      const telling = { steps: [{ id: 'build', tool: 'build' }], output: '{{steps.build}}' };
      async function deploy(buildId) {
        const tools = [spy('build', { run: () => buildId })];
        const helper = defineAgent({ name: 'helper', description: 'Helps.', tools, templates: { tell: telling } });
        await startWorker(defineAgent({ name: 'lead', tools, team: [helper] }), { workerOptions: versioned(buildId) });
        const command = guide
          .take('set-current-version')
          .replace('shop', taskQueue)
          .replace(/^temporal/, '"$CLI"');
        const env = { CLI: await findTemporalCli(), TEMPORAL_ADDRESS: address, BUILD_ID: buildId };
        // The server knows a version only once it has polled, and each queue hears of the change a little later.
        await eventually(() => runCommand(command, home, env).catch(() => false));
        for (const taskQueueType of [1, 2]) {
          const request = { namespace: temporal.options.namespace, taskQueue: { name: taskQueue }, taskQueueType };
          await eventually(async () => {
            const { versioningInfo } = await temporal.workflowService.describeTaskQueue(request);
            return versioningInfo?.currentDeploymentVersion?.buildId === buildId;
          });
        }
      }

      const { steps } = chain(
        { id: 'before', tool: 'build' },
        { id: 'ask', wait: { question: 'Go on?' } },
        ...Array.from({ length: 8 }, (_, n) => ({ id: `busy${n}`, tool: 'build' })),
        { id: 'helper', agent: 'helper', instruction: 'Tell.', template: 'tell' },
        { id: 'after', tool: 'build' },
      );
      const output = ['{{steps.before}}', '{{steps.helper}}', '{{steps.after}}'];
      await deploy('1');
      const open = await ynuo.start({ agent: 'lead', plan: { steps, output } });
      const wait = await nextWait(open);
      const runs = (await historiesOf(temporal, open.id)).length;

      await deploy('2');
      expect((await (await ynuo.start({ agent: 'lead', plan: telling })).result()).output).toBe('2');
      await open.answer(wait.id, 'Yes');
      expect(await open.result()).toMatchObject({ status: 'done', output: ['1', expected, expected] });
      expect((await historiesOf(temporal, open.id)).length).toBeGreaterThan(runs);
    },
  );
