import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { expect, test } from 'vitest';
import { chain, connect, eventually } from '../support/harness.js';
import { hasPostgres, query, usePostgres } from '../support/postgres.js';
import { findProgram } from '../support/programs.js';
import { spawnWorker } from '../support/worker-process.js';
import { freePort, untilHealthy } from './support.js';

const postgres = usePostgres();
const prlimit = findProgram('prlimit');

/** A process whose files may not grow is refused as by a full disk. */
const limitFiles = (pid, isLimited) =>
  execFileSync(prlimit, [`--pid=${pid}`, `--fsize=${isLimited ? 1 : 'unlimited'}:`]);

async function makeReadOnly(isReadOnly) {
  await query(postgres.urlOf('postgres'), `alter system set default_transaction_read_only = ${isReadOnly}`);
  await query(postgres.urlOf('postgres'), 'select pg_reload_conf()');
}

test.for([
  ['SQLite', /ynuo.db: disk I\/O error.*its disk has room/],
  ['Postgres', /in a read-only transaction/],
])('while %s refuses writes, the health check and waiting tasks name the cause', async ([kind, cause], { skip }) => {
  skip(kind === 'SQLite' ? !prlimit : !hasPostgres);
  const { ynuo, address, taskQueue, home } = await connect();
  const databaseUrl = kind === 'Postgres' ? await postgres.createDatabase() : undefined;
  const [port, gate] = [await freePort(), join(home, 'gate')];
  const config = resolve('test/workers/gated.mjs');
  const { pid } = await spawnWorker({ config, address, taskQueue, home, databaseUrl, healthAddress: String(port) });
  const refuse = (isRefused) => (databaseUrl ? makeReadOnly(isRefused) : limitFiles(pid, isRefused));
  const start = () => ynuo.start({ plan: chain({ id: 'pay', tool: 'pay', args: { gate } }) });
  const outageOf = async (task) => (await task.status()).warning;
  await untilHealthy(port);
  writeFileSync(gate, '');
  const writing = await start();
  await eventually(() => readFileSync(gate, 'utf8') === 'called');

  await refuse(true);
  const message = expect.stringMatching(cause);
  const health = async () => (await fetch(`http://127.0.0.1:${port}/health`)).json();
  await expect.poll(health, { timeout: 10_000 }).toEqual({ status: 'store_unwritable', cause: message });
  writeFileSync(gate, 'open');
  const later = await start();
  for (const task of [writing, later])
    expect(await eventually(() => outageOf(task))).toEqual({ code: 'store_unwritable', message });

  await refuse(false);
  for (const task of [writing, later])
    expect(await task.result()).toMatchObject({ status: 'done', effects: [{ status: 'applied' }] });
  await untilHealthy(port);
});
