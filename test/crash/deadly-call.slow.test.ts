import { expect, test } from 'vitest';
import { connect } from '../support/harness.js';
import { spawnWorker } from '../support/worker-process.js';
import { config } from './one-crash.js';
import { auditOf, effectsOf, order, requestIds } from './plans.js';
import { startService } from './service.js';

test('a call that kills every worker is given up after five', { timeout: 240_000 }, async () => {
  const { ynuo, address, home, taskQueue } = await connect();
  const service = await startService(async ({ stepId }) => {
    if (stepId !== 'pay') return;
    await (await worker).kill();
    worker = startWorker();
  });
  const startWorker = () => spawnWorker({ config, address, home, taskQueue, env: { SERVICE_URL: service.url } });
  let worker = startWorker();
  await worker;

  const task = await ynuo.start({ agent: 'plain', plan: order('write'), interactive: false });
  const result = await task.result();
  expect(result.reason).toMatchObject({ code: 'unknown_outcome', message: expect.stringContaining('5 times') });
  expect(effectsOf(result)).toEqual({ reserve: 'undone', pay: 'unknown' });
  const deadly = service.calls.filter(({ stepId }) => stepId === 'pay');
  expect([deadly.length, requestIds(deadly).size]).toEqual([5, 1]);
  const lost = [1, 2, 3, 4, 5].flatMap((attempt) => [`write ${attempt} sent`, `write ${attempt} lost`]);
  expect(await auditOf(task, 'pay')).toEqual([...lost, 'write 5 unknown']);
});
