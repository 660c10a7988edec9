import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { prebuiltBundlePath } from '../../../dist/workers/temporal-options.js';
import { OpenTasks } from '../../../src/workers/gauges.js';
import { opened } from '../../platform/store/support.js';
import { chain, eventually, nextWait, startTask, statuses, untilIdle } from '../../support/harness.js';
import { spy, writeSpy } from '../../support/tools.js';

// Its calls have another activity type, so no history with a call replays. Reads for clients still work.
const code = readFileSync(prebuiltBundlePath, 'utf8').replace(
  /`ynuo\.\$\{name\}`/g,
  (type) => `(name === 'callTool' ? 'other' : ${type})`,
);
const find = { id: 'find', tool: 'find' };
const book = { id: 'book', tool: 'book', args: { order: '{{steps.find}}' } };
const pay = { id: 'pay', tool: 'pay', args: { booking: '{{steps.book}}' } };

/** A task that has made a read and a write, has had its last step replanned, and now can't be replayed. */
async function stalledTask(options = {}, betweenWorkers = async (_task) => {}) {
  const tools = [
    spy('find', { run: () => 'order 7' }),
    writeSpy('book', { run: () => 'booking 8' }),
    writeSpy('pay', { approval: true }),
  ];
  const setting = await startTask({ tools }, { plan: chain(find, book, { ...pay, id: 'dropped' }) }, options);
  const { task, worker, agent, startWorker } = setting;
  const first = await nextWait(task);
  await task.replan('Under another name.', { plan: { steps: [pay] } });
  await nextWait(task, [first.id]);
  await worker.shutdown();
  await betweenWorkers(task);
  const broken = await startWorker(agent, { workerOptions: { workflowBundle: { code } } });
  const mend = () => broken.shutdown().then(() => startWorker(agent));
  return { ...setting, mend, calls: () => tools.map(({ calls }) => calls.length) };
}

describe("a task that can't be replayed", () => {
  test('is read and rerun from the store', async () => {
    const { task, temporal, mend, calls } = await stalledTask({ readsStore: false });
    const status = await task.status();
    expect(status).toMatchObject({ warning: { code: 'task_stalled' }, waitingFor: [{ stepId: 'pay' }] });
    expect(statuses(status)).toEqual({ find: 'completed', book: 'completed', pay: 'waiting' });
    await expect(task.pause()).rejects.toMatchObject({ code: 'task_stalled' });
    expect(await task.status()).toMatchObject({ warning: { code: 'task_stalled' }, steps: status.steps });

    await temporal.workflow.getHandle(task.id).terminate();
    const result = await task.result();
    expect(statuses(result)).toEqual({ find: 'completed', book: 'completed', pay: 'pending' });
    expect(result.effects).toMatchObject([{ tool: 'book', status: 'applied' }]);
    expect((await task.status()).steps.map(({ label }) => label)).toEqual(['find', 'book', 'pay']);
    await expect(task.rerun({ from: 'book' })).rejects.toMatchObject({ code: 'not_confirmed' });

    await mend();
    const rerun = await task.rerun({ from: 'pay' });
    await rerun.approve((await nextWait(rerun)).id);
    expect([(await rerun.result()).output, calls()]).toEqual([{ booking: 'booking 8' }, [1, 1, 1]]);
  });

  test('says so while a signal is on its way to it', async () => {
    const { task } = await stalledTask();
    await task.emit('news');
    expect(await task.status()).toMatchObject({ warning: { code: 'task_stalled' }, steps: [{}, {}, { id: 'pay' }] });
  });

  test('says so to a query and an update that wait behind its failing workflow task, and to the gauges', async () => {
    const { task, temporal, home } = await stalledTask({ readsStore: false }, (idle) => idle.emit('news'));
    const [status, refusal] = await Promise.all([task.status(), task.pause().catch((error) => error)]);
    expect(status).toMatchObject({ warning: { code: 'task_stalled' }, steps: [{}, {}, { id: 'pay' }] });
    expect(refusal).toMatchObject({ code: 'task_stalled' });

    const tasks = new OpenTasks(await opened(home), 'default');
    const waits = () => tasks.askTemporal(temporal).then(async () => (await tasks.read())[0].waits);
    await expect.poll(waits, { timeout: 60_000 }).toContainEqual({ kind: 'worker', age: expect.toSatisfy(Boolean) });
  });

  test('has the labels of its steps once it has ended', async () => {
    const setting = await startTask({ tools: [spy('find')] }, { plan: chain({ ...find, name: 'Find it' }) });
    const { task, worker, agent, startWorker } = setting;
    await task.result();
    await worker.shutdown();
    await startWorker(agent, { workerOptions: { workflowBundle: { code } } });
    expect(await task.status()).toMatchObject({
      state: 'done',
      steps: [{ id: 'find', status: 'completed', label: 'Find it' }],
      waitingFor: [],
    });
  });
});

test('a terminated task reuses the results in its log, and runs a step again whose result is missing', async () => {
  const each = (id) => ({ id, tool: id, forEach: [1], args: { n: '{{item}}' } });
  const tools = [spy('kept'), spy('lost'), spy('last', { approval: true })];
  const last = { id: 'last', tool: 'last', args: { kept: '{{steps.kept}}', lost: '{{steps.lost}}' } };
  const { task, temporal, home } = await startTask({ tools }, { plan: { steps: [each('kept'), each('lost'), last] } });
  await nextWait(task);
  const { db, tasks, artifacts } = await opened(home);
  const settled = () => db.selectFrom('events').selectAll().where('type', '=', 'step').execute();
  await eventually(async () => (await settled()).length === 2);
  await temporal.workflow.getHandle(task.id).terminate();
  const outputRef = await artifacts.put((await tasks.locate(task.id)).root, ['from the log']);
  for (const { position, entry } of await settled()) {
    const event = JSON.parse(entry);
    const data = { status: 'completed', ...(event.stepId === 'kept' && { outputRef }) };
    await db
      .updateTable('events')
      .set({ entry: JSON.stringify({ ...event, data }) })
      .where('position', '=', position)
      .execute();
  }
  const rerun = await task.rerun({ from: 'last' });
  await rerun.approve((await nextWait(rerun)).id);
  expect((await rerun.result()).output).toEqual({ kept: ['from the log'], lost: [{ n: 1 }] });
  expect(tools.map(({ calls }) => calls.length)).toEqual([1, 2, 1]);
  expect(statuses(await task.result())).toEqual({ kept: 'completed', lost: 'completed', last: 'pending' });
});

test('a command is carried out though the workflow task that first had it failed', async () => {
  const pay = writeSpy('pay', { approval: true });
  const setting = await startTask({ tools: [pay] }, { plan: chain({ id: 'pay', tool: 'pay' }) });
  const { task, temporal, taskQueue, worker, agent, startWorker } = setting;
  const wait = await nextWait(task);
  await untilIdle(temporal, task.id);
  await worker.shutdown();

  const { workflowService, options } = temporal;
  const { namespace } = options;
  const polled = temporal.withDeadline(Date.now() + 60_000, () =>
    workflowService.pollWorkflowTaskQueue({
      namespace,
      taskQueue: { name: taskQueue },
      identity: 'other',
    }),
  );
  const approved = task.approve(wait.id);
  const { taskToken, messages } = await polled;
  expect(messages).toHaveLength(1);
  // Temporal fails the workflow task for this timer without an ID, as it does for a signal that came too late.
  const startTimer = 3;
  const commands = [{ commandType: startTimer, startTimerCommandAttributes: {} }];
  await expect(workflowService.respondWorkflowTaskCompleted({ namespace, taskToken, commands })).rejects.toThrow();

  await Promise.all([approved, startWorker(agent)]);
  expect([(await task.result()).status, pay.calls.length]).toEqual(['done', 1]);
});
