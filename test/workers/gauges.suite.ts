import { join } from 'node:path';
import { DatabaseSync } from '@photostructure/sqlite';
import { sql } from 'kysely';
import { expect, onTestFinished, test } from 'vitest';
import {
  findUnsettledWrites,
  readHighestUse,
  selectTotals,
  selectUnendedTasks,
  selectUnsettledWrites,
} from '../../src/platform/store/fleet/gauges.js';
import { OpenTasks } from '../../src/workers/gauges.js';
import { opened, placeIn } from '../platform/store/support.js';
import { chain, nextWait, startTask } from '../support/harness.js';
import { writeSpy } from '../support/tools.js';

const hour = 3_600_000;

export function gaugeTests(createDatabase = undefined) {
  const place = placeIn(createDatabase);

  test('open tasks show their waits, and one that is terminated or a dry run does not count', async () => {
    const databaseUrl = await createDatabase?.();
    const plan = chain({ id: 'sign', tool: 'sign' });
    const setting = await startTask({ tools: [writeSpy('sign', { approval: true })] }, { plan }, { databaseUrl });
    const { task, temporal, worker, home } = setting;
    const store = await opened(home, databaseUrl);
    const tasks = new OpenTasks(store, 'default');
    const look = async () => {
      await tasks.askTemporal(temporal);
      return (await tasks.read()).map(({ state, waits }) => [state, ...waits.map(({ kind }) => kind)].join(' '));
    };
    const shows = (...lines) => expect.poll(look, { timeout: 60_000 }).toEqual(lines);
    await nextWait(task);
    await shows('waiting_input approval');
    await task.pause();
    await shows('paused approval paused');
    expect(await new OpenTasks(store, 'another').read()).toEqual([]);

    await store.db.updateTable('tasks').set({ dry_run: 1 }).execute();
    await shows();
    await store.db.updateTable('tasks').set({ dry_run: null }).execute();

    await worker.shutdown();
    await task.emit('news');
    await shows('paused approval paused worker');
    await temporal.workflow.getHandle(task.id).terminate();
    await shows();
  });

  test('a write is unknown only where no task will learn its outcome', async () => {
    const store = await (await place()).open();
    const writes = {
      sent: { state: 'sent', deadline: 0 },
      running: { state: 'sent', deadline: Date.now() + hour },
      uncertain: { state: 'retrying', uncertain: true, deadline: 0 },
      harmless: { state: 'retrying', uncertain: false, deadline: 0 },
      job: { state: 'unknown', awaits: { event: 'paid' } },
      overdue: { state: 'unknown', awaits: { event: 'paid', expired: true } },
      lookalike: { state: 'done', args: { json: 'undo_failed' } },
      stays: { state: 'done', undo: { status: 'undo_failed', problem: 'No.' } },
    };
    for (const [root, dryRun] of [['real'], ['dry', 'a rehearsal']]) {
      const task = { key: root, root, path: '', taskId: root, namespace: 'default', agent: 'a', startedAt: 0, dryRun };
      await store.tasks.put({ ...task, context: {} });
      for (const [tool, write] of Object.entries(writes)) {
        const entry = {
          requestId: root + tool,
          tool,
          effect: 'write',
          path: '',
          fingerprint: '',
          version: 0,
          ...write,
        };
        await store.ledger.save(task, entry, { type: 'tool_call', message: '' });
      }
    }
    const find = async (isOpen) =>
      Object.values(await findUnsettledWrites(store, 'default', () => isOpen)).map((list) =>
        list.map(({ tool }) => tool).sort(),
      );
    expect(await find(true)).toEqual([['overdue'], ['stays']]);
    expect(await find(false)).toEqual([['job', 'overdue', 'sent', 'uncertain'], ['stays']]);
  });

  test("a cap's use is that of its fullest sum now, whatever the sums were at their last claims", async () => {
    const { db } = await (await place()).open();
    const now = Date.now();
    // More than a page of sums that were high, and have mostly left their period.
    const sums = [...Array(250).fill({ old: 90, recent: 5 }), { old: 0, recent: 9.5 }];
    const totals = sums.map(({ old, recent }, n) => ({
      scope: `s${n}`,
      name: 'daily',
      max: '100',
      per: hour,
      since: 0,
      used: `${old + recent}`,
    }));
    const rows = sums.flatMap(({ old, recent }, n) => [
      { request_id: `old${n}`, scope: `s${n}`, amount: `${old}`, at: now - 2 * hour, in_doubt: 0 },
      { request_id: `recent${n}`, scope: `s${n}`, amount: `${recent}`, at: now - hour / 2, in_doubt: 0 },
    ]);
    await db.insertInto('cap_totals').values(totals).execute();
    await db.insertInto('reservations').values(rows).execute();
    const use = (per, name = 'daily') => readHighestUse(db, { name, max: 100, per });
    expect([await use(), await use(hour), await use(hour / 4), await use(hour, 'other')]).toEqual([95, 9.5, 0, 0]);
  });

  test('each query has its index', async () => {
    const { home, open } = await place();
    const { db } = await open();
    const explain = createDatabase ? (query) => explainOnPostgres(db, query) : (query) => explainOnSqlite(home, query);
    const queries = {
      tasks_unended: selectUnendedTasks(db, 'default', ''),
      calls_unsettled: selectUnsettledWrites(db, 'default'),
      cap_totals_by_use: selectTotals(db, 'daily', 0),
    };
    for (const [index, query] of Object.entries(queries))
      expect(JSON.stringify(await explain(query.compile()))).toContain(index);
  });
}

function explainOnSqlite(home, query) {
  const file = new DatabaseSync(join(home, 'ynuo.db'));
  onTestFinished(() => file.close());
  return file.prepare(`explain query plan ${query.sql}`).all(...query.parameters);
}

function explainOnPostgres(db, query) {
  return db.transaction().execute(async (transaction) => {
    // It would rather scan and sort tables that are empty.
    await sql`set local enable_seqscan = off; set local enable_sort = off`.execute(transaction);
    return (await transaction.executeQuery({ ...query, sql: `explain ${query.sql}` })).rows;
  });
}
