import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { config } from '../crash/one-crash.js';
import { requestIds } from '../crash/plans.js';
import { startService } from '../crash/service.js';
import { connect } from '../support/harness.js';
import { spawnWorker } from '../support/worker-process.js';

test('50 tasks on two workers never exceed a limit of 2, though a holder is killed', { timeout: 240_000 }, async () => {
  const { ynuo, address, home, taskQueue } = await connect();
  const { calls, url } = await startService(async (call) => {
    const bothHaveCalled = calls.some(({ pid }) => pid !== call.pid);
    if (calls.some(({ orphaned }) => orphaned) || calls.length < 10 || !bothHaveCalled) return sleep(100);
    call.orphaned = true;
    await workers.find(({ pid }) => pid === call.pid).kill();
    // The service knows nothing of the death, and works on for as long as the call may take.
    await sleep(call.deadline - Date.now());
  });
  const env = { SERVICE_URL: url, WITH_RESOURCE: 'true' };
  const workers = await Promise.all([1, 2].map(() => spawnWorker({ config, address, home, taskQueue, env })));

  const request = {
    agent: 'limited',
    context: { pool: randomUUID() },
    plan: { steps: [{ id: 'use', tool: 'limited' }] },
  };
  const tasks = await Promise.all(Array.from({ length: 50 }, () => ynuo.start(request)));
  const results = await Promise.all(tasks.map((task) => task.result()));

  expect(results.filter(({ status }) => status !== 'done')).toEqual([]);
  expect(Math.max(...calls.map(({ atOnce }) => atOnce))).toBe(2);
  expect(requestIds(calls).size).toBe(50);
  const orphan = calls.find(({ orphaned }) => orphaned);
  const again = calls.filter((call) => call.requestId === orphan.requestId && call !== orphan);
  expect(again).toHaveLength(1);
  expect(again[0].at).toBeGreaterThan(orphan.deadline);
});
