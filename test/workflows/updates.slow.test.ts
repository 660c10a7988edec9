import { setTimeout as sleep } from 'node:timers/promises';
import { Worker } from '@temporalio/worker';
import { expect, test } from 'vitest';
import { workflowBundle } from '../../dist/workers/bundle.js';
import { chain, eventually, historiesOf, nextWait, startTask } from '../support/harness.js';
import { writeSpy } from '../support/tools.js';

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
    await eventually(async () => {
      const { raw } = await temporal.workflow.getHandle(task.id).describe();
      return raw.pendingActivities.length === 0 && !raw.pendingWorkflowTask;
    });
    await task[verdict](id);
    const [history] = await historiesOf(temporal, task.id);
    await Worker.runReplayHistory({ workflowBundle: await workflowBundle() }, history, task.id);
    expect((await task.result()).status).toBe('done');
  },
);
