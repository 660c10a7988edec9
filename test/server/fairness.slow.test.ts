import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { defineAgent } from 'ynuo';
import { chain, connect } from '../support/harness.js';
import { startTemporal } from '../support/temporal-server.js';

test('tasks that waited in a queue without fairness run once the server has it', async () => {
  const folder = mkdtempSync(join(tmpdir(), 'ynuo-test-'));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  const databaseFile = join(folder, 'temporal.db');
  const before = await startTemporal({ databaseFile, isFair: false, settings: ['matching.autoEnableV2=true'] });
  let server = before;
  onTestFinished(() => server.stop());
  const { ynuo, temporal, taskQueue, startWorker } = await connect({ address: before.address });
  const plan = chain({ id: 'a', value: 1 });
  const tasks = await Promise.all([1, 2, 3].map(() => ynuo.start({ plan })));
  const backlog = async () => {
    const request = { namespace: 'default', taskQueue: { name: taskQueue }, taskQueueType: 1, reportStats: true };
    return Number((await temporal.workflowService.describeTaskQueue(request)).stats.approximateBacklogCount);
  };
  await expect.poll(backlog, { timeout: 60_000 }).toBe(3);
  await before.stop();

  server = await startTemporal({ databaseFile, port: before.port });
  await startWorker(defineAgent({ name: 'a' }));
  for (const task of tasks) expect((await task.result()).status).toBe('done');
});
