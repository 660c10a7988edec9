// Records a store of each kind, where the current format has none.
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { sql } from 'kysely';
import { expect, onTestFinished, test } from 'vitest';
import { currentFormat } from '../../src/platform/store/migrations/migrations.js';
import { openStore } from '../../src/platform/store/store.js';
import { chain, nextWait, serve } from '../support/harness.js';
import { usePostgres } from '../support/postgres.js';
import { findProgram } from '../support/programs.js';
import { startTemporal } from '../support/temporal-server.js';
import { isRecorded, record } from './recordings.js';
import { shop, who } from './shop.js';

const postgres = usePostgres();
const name = `stores/format-${currentFormat}`;

async function fill(databaseUrl = undefined) {
  const { address, stop } = await startTemporal();
  onTestFinished(stop);
  const { ynuo, home, worker } = await serve((await shop()).agent, { address, databaseUrl });
  for (const [id, goal] of [
    ['learned', 'Look up order 1042'],
    ['stated', 'Show order 1042. I prefer short order details.'],
    ['recalled', 'And the details of that order once more, in full'],
  ]) {
    expect((await (await ynuo.start({ id, goal, ...who })).result()).status).toBe('done');
  }
  const plan = chain(...['get_invoice', 'book', 'refund'].map((tool) => ({ id: tool, tool })));
  const undone = await ynuo.start({ id: 'undone', plan, limits: { maxIterations: 0 } });
  await undone.reject((await nextWait(undone)).id);
  expect((await undone.result()).effects).toMatchObject([{ status: 'undone' }]);
  await nextWait(await ynuo.start({ id: 'open', plan, labels: { invoice: 'INV-7' } }));
  await ynuo.halt({ tool: 'book', reason: 'The bank is down.' });
  await worker.shutdown();
  return home;
}

test.skipIf(isRecorded(`${name}.db`))('SQLite', async () => {
  const home = await fill();
  const store = await openStore(home);
  await sql`vacuum into ${join(home, 'copy.db')}`.execute(store.db).finally(() => store.close());
  record(`${name}.db`, readFileSync(join(home, 'copy.db')));
});

test.skipIf(isRecorded(`${name}.sql`))('Postgres', async () => {
  const url = await postgres.createDatabase();
  await fill(url);
  const program = join(dirname(findProgram('initdb')), 'pg_dump');
  // A lease names the machine that recorded it.
  const what = ['--schema', 'ynuo_store', '--exclude-table-data', 'ynuo_store.leases'];
  const dump = execFileSync(program, ['--inserts', '--no-owner', ...what, url], { encoding: 'utf8' });
  // Only psql understands these lines, and only some versions of Postgres these settings.
  record(`${name}.sql`, dump.replace(/^(\\|SET ).*\n/gm, ''));
});
