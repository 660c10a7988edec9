import { copyFileSync, readFileSync, rmSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { DatabaseSync } from '@photostructure/sqlite';
import { describe, expect, test } from 'vitest';
import { defineAgent } from 'ynuo';
import { chain, connect, eventsOf, eventually, nextWait, untilIdle } from '../../support/harness.js';
import { hasPgBouncer, query, usePostgres } from '../../support/postgres.js';
import { writeSpy } from '../../support/tools.js';
import { spawnWorker } from '../../support/worker-process.js';

const postgres = usePostgres({ pooled: true });
const ask = (id) => ({ id, wait: { question: 'Go on?' } });
const call = (id, tool = 'charge') => ({ id, tool });
const listed = ({ effects }) => Object.fromEntries(effects.map(({ stepId, status }) => [stepId, status]));

/** Each returns the function that restores. */
const backUpFile = (file) => {
  const backup = `${file}.backup`;
  const database = new DatabaseSync(file);
  database.exec(`vacuum into '${backup}'`);
  database.close();
  return () => {
    for (const ending of ['-wal', '-shm']) rmSync(file + ending, { force: true });
    copyFileSync(backup, file);
  };
};
const backUpTables = async (url) => {
  const tables = await query(url, "select tablename from pg_tables where schemaname = 'ynuo_store' order by 1 desc");
  const forEach = (statement) => tables.map(({ tablename }) => statement(tablename)).join(';');
  await query(
    url,
    `create schema backup; ${forEach((name) => `create table backup.${name} as table ynuo_store.${name}`)}`,
  );
  const empty = forEach((name) => `truncate ynuo_store.${name} cascade`);
  const fill = forEach((name) => `insert into ynuo_store.${name} table backup.${name}`);
  return () => query(url, `${empty}; ${fill}`);
};

async function idleWait({ temporal }, task, ...seen) {
  const wait = await nextWait(task, seen);
  await untilIdle(temporal, task.id);
  return wait;
}

describe.skipIf(!hasPgBouncer)('a store that is restored under a running worker', () => {
  async function shop() {
    const setting = await connect();
    const databaseUrl = await postgres.createDatabase();
    const [undone, ended] = [[], []];
    const options = { delivery: 'at-most-once', compensate: (_args, _output, { stepId }) => void undone.push(stepId) };
    const charge = writeSpy('charge', options);
    const clerk = defineAgent({
      name: 'clerk',
      description: 'Charges.',
      tools: [charge],
      templates: { job: chain(call('theirs'), ask('asked')) },
    });
    const tools = [charge, writeSpy('note', { ...options, local: true })];
    const onEnd = ({ status }) => void ended.push(status);
    await setting.startWorker(defineAgent({ name: 'a', tools, team: [clerk], onEnd }), { databaseUrl });
    const start = (...steps) => setting.ynuo.start({ agent: 'a', plan: chain(...steps) });
    return { ...setting, charge, undone, ended, start, backUp: () => backUpTables(databaseUrl) };
  }

  test("an abort undoes the writes that it has, and lists those that it lost, a sub-agent's too", async () => {
    const setting = await shop();
    const { start, charge, undone, backUp } = setting;
    const order = { id: 'order', agent: 'clerk', instruction: 'Charge.', template: 'job' };
    const task = await start(call('kept'), ask('one'), call('lost'), call('local', 'note'), order);
    const idle = await start(ask('one'), call('after', 'note'));
    const [first, untouched] = [await idleWait(setting, task), await idleWait(setting, idle)];
    const finished = await start(ask('one'), call('since', 'note'));
    const last = await idleWait(setting, finished);
    const restore = await backUp();
    await finished.answer(last.id, 'yes');
    await finished.result();
    await task.answer(first.id, 'yes');
    await idleWait(setting, task, first.id);
    await restore();

    await task.abort();
    const result = await task.result();
    expect(result.status).toBe('aborted');
    expect(listed(result)).toEqual({ kept: 'undone', lost: 'unknown', local: 'unknown', 'order/1/theirs': 'unknown' });
    expect(result.effects.find(({ stepId }) => stepId === 'lost').requestId).toBe(charge.calls[1].requestId);
    expect(undone).toEqual(['kept']);
    expect((await eventsOf(task)).map(({ message }) => message).join()).toContain('restored from a backup');
    await expect(finished.rerun({ from: 'since' })).rejects.toMatchObject({ code: 'store_restored' });
    // The backup has all of this task.
    await idle.answer(untouched.id, 'yes');
    expect((await idle.result()).status).toBe('done');
  });

  test('a task that it has never heard of sends nothing more, and lists its writes', async () => {
    const setting = await shop();
    const { start, charge, undone, ended, backUp } = setting;
    const restore = await backUp();
    const task = await start({ ...call('lost'), args: { text: 'long'.repeat(500) } }, ask('one'), call('next'));
    const wait = await idleWait(setting, task);
    await restore();

    await task.answer(wait.id, 'yes');
    const result = await task.result();
    expect(result).toMatchObject({ status: 'failed', reason: { code: 'store_restored' } });
    expect([listed(result), charge.calls.length, undone]).toEqual([{ lost: 'unknown' }, 1, []]);
    await eventually(() => ended.includes('failed'));
    await expect(task.rerun({ from: 'lost' })).rejects.toMatchObject({ code: 'store_restored' });
  });
});

test.for(['SQLite', 'Postgres'])(
  'on %s, a write that was in flight when its claim was lost is unknown, and not sent twice',
  async (kind, { skip }) => {
    skip(kind === 'Postgres' && !hasPgBouncer);
    const setting = await connect();
    const { ynuo, address, taskQueue, home } = setting;
    const databaseUrl = kind === 'Postgres' ? await postgres.createDatabase() : undefined;
    const [config, file] = [resolve('test/agent/effects/dying.mjs'), join(home, 'payments')];
    const start = () =>
      spawnWorker({ config, address, taskQueue, home, databaseUrl, liveness: '1s', env: { PAYMENTS_FILE: file } });
    const first = await start();
    const task = await ynuo.start({ plan: chain(call('pay', 'pay')) });
    const approval = await idleWait(setting, task);
    const restore = databaseUrl ? await backUpTables(databaseUrl) : backUpFile(join(home, 'ynuo.db'));
    await task.approve(approval.id);
    await first.exited;
    await restore();

    const second = await start();
    const wait = await Promise.race([nextWait(task, [approval.id]), second.exited]);
    expect(wait).toMatchObject({ kind: 'unknown_outcome', message: expect.stringContaining('restored') });
    await task.resolve(wait.id, { outcome: 'happened', output: null });
    expect(await task.result()).toMatchObject({ status: 'done', effects: [{ status: 'applied' }] });
    expect(readFileSync(file, 'utf8')).toBe(`${wait.requestId}\n`);
  },
);

test.skipIf(!hasPgBouncer)(
  'a write whose attempts only met an outage is sent once Postgres has restarted',
  async () => {
    const setting = await connect();
    const charge = writeSpy('charge', { delivery: 'at-most-once' });
    const databaseUrl = postgres.urlOf('postgres');
    await setting.startWorker(defineAgent({ name: 'a', tools: [charge] }), { databaseUrl });
    const task = await setting.ynuo.start({ plan: chain(ask('one'), call('charge')) });
    const { id } = await idleWait(setting, task);
    await postgres.crash();
    const workflow = setting.temporal.workflow.getHandle(task.id);
    await workflow.signal('answer', { id, value: 'yes' });
    const hasFailedTwice = ({ activityId, attempt }) => activityId.includes('charge') && attempt > 2;
    await eventually(async () => (await workflow.describe()).raw.pendingActivities.some(hasFailedTwice));
    await postgres.start();
    await eventually(() => charge.calls.length, 20_000);
    expect((await task.result()).status).toBe('done');
  },
);
