import { setTimeout as sleep } from 'node:timers/promises';
import { Worker } from '@temporalio/worker';
import { expect, test } from 'vitest';
import { defineAgent } from 'ynuo';
import { workflowBundle } from '../../dist/workers/bundle.js';
import { chain, connect, eventsOf, eventually, historiesOf, nextWait, startTask } from '../support/harness.js';
import { writeSpy } from '../support/tools.js';

const untilIdle = (handle) =>
  eventually(async () => {
    const { raw } = await handle.describe();
    return raw.pendingActivities.length === 0 && !raw.pendingWorkflowTask;
  });

test.each([
  ['ynuo.recordEvents', 'reject'],
  ['ynuo.recordEvents', 'approve'],
  ['ynuo.onWaiting', 'approve'],
])(
  'after %s has ended with nothing to do, a worker that is new to the task takes %s and replays',
  async (slow, verdict) => {
    const delaying = ({ info }) => ({
      inbound: { execute: (input, next) => sleep(info.activityType === slow ? 500 : 0).then(() => next(input)) },
    });
    const { task, temporal } = await startTask(
      { tools: [writeSpy('pay', { approval: true })], onWaiting() {} },
      { plan: chain({ id: 'pay', tool: 'pay', onError: 'continue' }) },
      // With no cache, each workflow task begins with a replay.
      { workerOptions: { maxCachedWorkflows: 0, interceptors: { activity: [delaying] } } },
    );
    const { id } = await nextWait(task);
    await untilIdle(temporal.workflow.getHandle(task.id));
    await task[verdict](id);
    const [history] = await historiesOf(temporal, task.id);
    await Worker.runReplayHistory({ workflowBundle: await workflowBundle() }, history, task.id);
    expect((await task.result()).status).toBe('done');
  },
);

test('events that arrive behind a query, while no worker is up, wait for their workflow task', async () => {
  const { ynuo, temporal, startWorker } = await connect();
  const agent = defineAgent({ name: 'a' });
  const first = await startWorker(agent, { workerOptions: { maxCachedWorkflows: 0 } });
  const task = await ynuo.start({ agent: 'a', plan: chain({ id: 'ask', wait: { question: 'Go on?' } }) });
  const { id } = await nextWait(task);
  const handle = temporal.workflow.getHandle(task.id);
  await untilIdle(handle);
  await first.shutdown();
  const asked = handle.query('status');
  await sleep(500);
  await handle.signal('answer', { id, value: 'yes' });
  const restartedAt = Date.now();
  await startWorker(agent);
  await asked;
  expect((await task.result()).output).toBe('yes');
  // Under the clock of the last workflow task, the answer would have been logged before the worker came back.
  const logged = (await eventsOf(task)).filter(({ at }) => Date.parse(at) >= restartedAt);
  expect(logged.map(({ type }) => type)).toContain('answered');
});
