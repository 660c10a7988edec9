import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { DatabaseSync } from '@photostructure/sqlite';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { main } from '../cli/project.js';
import { chain, connect, nextWait } from '../support/harness.js';
import { hasPostgres, query, usePostgres } from '../support/postgres.js';
import { spawnWorker } from '../support/worker-process.js';
import { useRelease } from './first-release.js';
import teller from './teller.mjs';

const postgres = usePostgres();
const plan = chain({ id: 'before', tool: 'note' }, { id: 'pay', tool: 'pay', args: { amount: 100 } });
const olderWorker = (pattern) => ({ code: 'older_worker', message: expect.stringMatching(pattern) });

async function formatOf(home, databaseUrl) {
  if (databaseUrl) return (await query(databaseUrl, 'select format from ynuo_store.store'))[0].format;
  const database = new DatabaseSync(join(home, 'ynuo.db'));
  onTestFinished(() => database.close());
  return database.prepare('select format from store').get().format;
}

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

  test.for(['SQLite', 'Postgres'])(
    'on %s, new workers start only after the old, and end their tasks',
    async (kind, context) => {
      context.skip(kind === 'Postgres' && !hasPostgres);
      const databaseUrl = kind === 'Postgres' ? await postgres.createDatabase() : undefined;
      const { startWorker, startOld, old, task, approval, calls, address, taskQueue, home } = await oldDeployment(
        await release(context),
        databaseUrl,
      );
      for (const queue of [taskQueue, `${taskQueue}-other`]) {
        await expect(startWorker(teller, { databaseUrl, taskQueue: queue })).rejects.toMatchObject(
          olderWorker(`The worker ${old.pid}@.* serves the task queue "${taskQueue}"`),
        );
      }
      const env = { ...process.env, TEMPORAL_ADDRESS: address, YNUO_HOME: home, YNUO_DATABASE_URL: databaseUrl };
      await expect(promisify(execFile)(process.execPath, [main, 'usage'], { env })).rejects.toMatchObject({
        stderr: expect.stringContaining('workers still use it'),
      });
      expect(await formatOf(home, databaseUrl)).toBe(format);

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
});
