// Times the console's inbox with 10,000 open requests against 100. Each read has the true counts, so it passes over all.
import assert from 'node:assert/strict';
import { Option, program } from 'commander';
import { sql } from 'kysely';
import { digest } from '../dist/platform/digest.js';
import { between } from './rules/rig.mjs';
import { initdb, noPostgres } from './support/postgres.mjs';
import { withStores } from './support/two-stores.mjs';

const small = 100;
const firstPage = { namespace: 'default', limit: 50, decider: { id: 'ann', permissions: ['finance'] } };
/** Each with how many requests its page must have. */
const reads = {
  'the first page': [() => ({}), 50],
  'the last page': [(count) => ({ after: { at: count - 51, key: 'z' } }), 50],
  'a search for one order': [() => ({ search: 'po-42-x' }), 1],
  '"I may decide"': [() => ({ mine: true }), 50],
  "one principal's": [() => ({ principal: 'clerk-3' }), 10],
};

const stores = ['sqlite', 'postgres'];
const options = program
  .name('node bench/inbox.mjs')
  .addOption(new Option('--store <names...>', "Ynuo's store").choices(stores).default(stores))
  .option('--requests <count>', 'in the large store', between(1_000, 1_000_000), 10_000)
  .option('--rounds <count>', 'reads of each kind in each store', between(1, 999), 31)
  .parse()
  .opts();
if (options.store.includes('postgres') && !initdb) program.error(`${noPostgres} Add it, or pass --store sqlite.`);

/** As a worker records a task that asks for an approval. */
async function addRequest(store, number) {
  const [key, taskId] = [digest(number), `task-${number}`];
  const record = {
    ...{ key, root: key, taskId, path: '', namespace: 'default', agent: 'payables', taskQueue: 'ynuo' },
    ...{
      goal: `Pay the invoice in the mail ${number}.`,
      labels: { invoice: `INV-${number}` },
      inputs: {},
      context: {},
    },
    principal: { id: `clerk-${Math.floor(number / 10)}` },
    startedAt: number,
  };
  const wait = {
    ...{ id: 'approval-1', kind: 'approval', taskId, tool: 'pay_order', requestId: key, message: 'It needs approval.' },
    args: { order: `PO-${number}-X`, iban: 'DE02120300000000202051', cents: 74_970, memo: 'Office chairs, second lot' },
    approvers: { count: 2, permission: number % 2 ? 'finance' : 'cfo', agreed: [] },
  };
  await store.tasks.put(record, undefined, record.goal);
  const data = { id: wait.id, kind: wait.kind, wait };
  await store.events.append(record, [{ key: 'asked', at: number, type: 'waiting', message: wait.message, data }]);
}

async function fill({ store, url, size: count }) {
  for (let from = 0; from < count; from += 50)
    await Promise.all(
      Array.from({ length: Math.min(50, count - from) }, (_, index) => addRequest(store, from + index)),
    );
  // Postgres gathers its statistics within a minute or so.
  if (url) await sql`analyze`.execute(store.db);
}

async function time({ read, size }, [filter, expected]) {
  const startedAt = performance.now();
  const { requests } = await read('readInbox', { ...firstPage, ...filter(size) });
  assert.equal(requests.length, expected);
  return performance.now() - startedAt;
}

const median = (times) => times.toSorted((a, b) => a - b)[times.length >> 1];

/** The two stores take turns, so that a busy moment of the machine hits both. */
async function compare(database, records) {
  for (const [name, read] of Object.entries(reads)) {
    const runs = [[], []];
    for (let round = 0; round < options.rounds; round += 1)
      for (const [index, record] of records.entries()) runs[index].push(await time(record, read));
    const [few, many] = runs.map(median);
    console.log(
      `${database}, ${name}: ${many.toFixed(2)} ms against ${few.toFixed(2)} ms, ${(many / few).toFixed(2)} times the time`,
    );
  }
}

for (const database of options.store)
  await withStores(database, { small, large: options.requests }, fill, (records) => compare(database, records));
