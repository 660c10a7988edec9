import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { chain, expectRunsThatReplay, nextWait, startTask, untilIdle } from '../support/harness.js';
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
    await untilIdle(temporal, task.id);
    await task[verdict](id);
    await expectRunsThatReplay(temporal, task.id);
    expect((await task.result()).status).toBe('done');
  },
);
