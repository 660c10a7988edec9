import { readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { MockActivityEnvironment } from '@temporalio/testing';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { createActivities } from 'ynuo/worker';
import { activityType } from '../../src/core/contracts/activities.js';
import { opened } from '../platform/store/support.js';
import { chain, connect, eventually, nextWait } from '../support/harness.js';
import { hasPostgres, query, usePostgres } from '../support/postgres.js';
import { spawnWorker } from '../support/worker-process.js';
import { useRelease } from './first-release.js';
import teller from './teller.mjs';

const postgres = usePostgres();
const plan = chain({ id: 'before', tool: 'note' }, { id: 'pay', tool: 'pay', args: { amount: 100 } });
const olderWorker = (pattern) => ({ code: 'older_worker', message: expect.stringMatching(pattern) });

/** A worker of an earlier release, with a task that has made one write and waits for the approval of another. */
async function oldDeployment(release, databaseUrl = undefined) {
  const setting = await connect();
  const { ynuo, address, taskQueue, home } = setting;
  const file = join(home, 'calls');
  vi.stubEnv('TELLER_FILE', file);
  const startOld = () => spawnWorker({ ...release, address, taskQueue, home, databaseUrl });
  const old = await startOld();
  const task = await ynuo.start({ agent: 'teller', plan });
  const calls = () =>
    readFileSync(file, 'utf8')
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line))
      .map(({ stepId, args, pid }) => [stepId, args.amount, pid === old.pid ? 'old' : 'new']);
  return { ...setting, startOld, old, task, approval: await nextWait(task), calls };
}

describe.each([
  ['0.1.0', 1],
  ['0.2.0', 2],
])('after release %s', (version, format) => {
  const release = useRelease(version, resolve('test/upgrades/teller.mjs'));

  test.skipIf(!hasPostgres)(
    'on Postgres, new workers start only after the old, and end their tasks',
    async (context) => {
      const databaseUrl = await postgres.createDatabase();
      const { startWorker, startOld, old, task, approval, calls, taskQueue } = await oldDeployment(
        await release(context),
        databaseUrl,
      );
      await expect(opened('unused', databaseUrl)).rejects.toMatchObject(olderWorker(/is using Postgres.*Stop all/));
      for (const queue of [taskQueue, `${taskQueue}-other`]) {
        await expect(startWorker(teller, { databaseUrl, taskQueue: queue })).rejects.toMatchObject(
          olderWorker(`The worker ${old.pid}@.* serves the task queue "${taskQueue}"`),
        );
      }
      expect(await query(databaseUrl, 'select format from ynuo_store.store')).toEqual([{ format }]);

      await old.kill('SIGTERM');
      await startWorker(teller, { databaseUrl });
      await expect(startOld()).rejects.toThrow('store_too_new');
      await task.approve(approval.id, { by: 'kim', args: { amount: 5 } });
      expect((await task.result()).status).toBe('done');
      expect(calls()).toEqual([
        ['before', undefined, 'old'],
        ['pay', 5, 'new'],
      ]);
    },
  );

  test.skipIf(!hasPostgres)('an old worker that was overlooked sends no call beside new ones', async (context) => {
    // Under a name of its own, its connections don't give it away.
    const databaseUrl = `${await postgres.createDatabase()}?application_name=shop`;
    const { ynuo, temporal, startWorker, task, approval, calls } = await oldDeployment(
      await release(context),
      databaseUrl,
    );
    await opened('unused', databaseUrl);
    await expect(startWorker(teller, { databaseUrl })).rejects.toMatchObject(olderWorker(/serves the task queue/));
    // Neither the command nor the refused worker has stopped it.
    await (await ynuo.start({ agent: 'teller', plan: chain({ id: 'meanwhile', tool: 'note' }) })).result();

    const activities = createActivities({ agents: [teller], databaseUrl });
    onTestFinished(activities.close);
    await new MockActivityEnvironment().run(activities[activityType('readAftermath')], { taskId: 'none' });
    await task.approve(approval.id, { by: 'kim' });
    const failure = await eventually(
      async () => (await temporal.workflow.getHandle(task.id).describe()).raw.pendingActivities[0]?.lastFailure,
    );
    expect(failure).toMatchObject({
      message: expect.stringContaining('The store held up the call of pay, which was not sent'),
    });
    expect(calls().map(([stepId]) => stepId)).toEqual(['before', 'meanwhile']);
  });
});
