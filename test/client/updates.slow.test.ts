import { resolve } from 'node:path';
import { bundleWorkflowCode } from '@temporalio/worker';
import { beforeAll, expect, test, vi } from 'vitest';
import { defineAgent } from 'ynuo';
import { chain, connect, nextWait, startTask } from '../support/harness.js';
import { writeSpy } from '../support/tools.js';

let workflowBundle = null;
beforeAll(async () => {
  workflowBundle = await bundleWorkflowCode({ workflowsPath: resolve('test/client/expiring-workflows.js') });
}, 120_000);

async function standIn(clockAhead) {
  const { ynuo, temporal, taskQueue, startWorker } = await connect();
  const start = () => startWorker(defineAgent({ name: 'a' }), { workerOptions: { workflowBundle } });
  const worker = await start();
  const run = await temporal.workflow.start('agentTask', { workflowId: taskQueue, taskQueue, args: [{ clockAhead }] });
  const task = ynuo.task(run.workflowId);
  /** Ends the workflow, and gives the number of arguments of each pause that it took. */
  const finish = async () => {
    await expect(task.resume()).rejects.toMatchObject({ code: 'task_ended' });
    return run.result();
  };
  return { task, worker, start, finish };
}

test('an update that expired is sent again without a limit', async () => {
  const { task, finish } = await standIn(60_000);
  await task.pause();
  expect(await finish()).toEqual([1]);
});

test('an update is given up on only after it has expired, and never takes effect later', async () => {
  const { task, worker, start, finish } = await standIn(0);
  await task.pause();
  await worker.shutdown();
  await expect(task.pause()).rejects.toMatchObject({ code: 'no_worker' });
  await start();
  expect(await finish()).toEqual([2]);
});

test('no query comes before an update', async () => {
  const pay = writeSpy('pay', { approval: true });
  const plan = chain({ id: 'pay', tool: 'pay' });
  const { task, temporal } = await startTask({ tools: [pay] }, { plan }, { readsStore: false });
  const { id } = await nextWait(task);
  const queries = vi.spyOn(temporal.workflowService, 'queryWorkflow');
  await task.pause();
  await task.resume();
  await task.approve(id, { args: { amount: 5 } });
  await task.result();
  expect([queries.mock.calls.length, pay.calls[0].args]).toEqual([0, { amount: 5 }]);
  await task.status();
  expect(queries).toHaveBeenCalled();
});
