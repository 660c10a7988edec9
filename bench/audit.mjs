// Times `audit` by label and by tool in a large store against a small one, with the same matches in both.
import assert from 'node:assert/strict';
import { Option, program } from 'commander';
import { sql } from 'kysely';
import { readAudit } from '../dist/client/reads/audit.js';
import { isPostgres } from '../dist/platform/store/database/dialect.js';
import { between } from './rules/rig.mjs';
import { withDatabase } from './rules/speed/fill.mjs';
import { initdb, noPostgres } from './support/postgres.mjs';
import { withStores } from './support/two-stores.mjs';

const target = 2;
const small = 10_000;
const entriesPerTask = 10;
/** These tasks are spread evenly over the store. They alone have the label "case" as "wanted", and the tool "refund". */
const wantedTasks = 100;
const filters = {
  'one task by label': { labels: { invoice: 'INV-500' } },
  'many tasks by label': { labels: { case: 'wanted' } },
  'a common label and a rare one': { labels: { company: 'acme', case: 'wanted' } },
  'by tool': { tool: 'refund' },
  'a common label and a tool': { labels: { company: 'acme' }, tool: 'refund' },
};

const stores = ['sqlite', 'postgres'];
const options = program
  .name('node bench/audit.mjs')
  .addOption(new Option('--store <names...>', "Ynuo's store").choices(stores).default(stores))
  .option('--entries <count>', 'in the large store', between(small, 10_000_000), 1_000_000)
  .option('--rounds <count>', 'reads of each kind in each store', between(1, 999), 31)
  .parse()
  .opts();
if (options.store.includes('postgres') && !initdb) program.error(`${noPostgres} Add it, or pass --store sqlite.`);

async function fill(db, entries) {
  const tasks = Math.floor(entries / entriesPerTask);
  const numbers = (count) => `(with recursive numbers (n) as (
    select cast(0 as bigint) union all select n + 1 from numbers where n < ${count - 1}) select n from numbers) as numbers`;
  // Digests are scattered over their indexes, so these are too.
  const digest = (of) =>
    isPostgres(db) ? `md5(cast(${of} as text))` : `printf('%08x%024x', (${of}) * 2654435761 % 4294967296, ${of})`;
  const gap = Math.floor(tasks / wantedTasks);
  const ifWanted = (task, then, otherwise) =>
    `case when ${task} % ${gap} = 0 and ${task} < ${gap * wantedTasks} then '${then}' else '${otherwise}' end`;
  const labels = { invoice: "'INV-' || n", company: "'acme'", case: ifWanted('n', 'wanted', 'other') };
  const inRecord = Object.entries(labels).map(([name, value]) => `"${name}":"' || ${value} || '"`);
  const task = `(n / ${entriesPerTask})`;
  const tool = ifWanted(task, 'refund', 'pay');
  const statements = [
    `insert into tasks (key, root, task_id, started_at, record)
      select ${digest('n')}, ${digest('n')}, 'task-' || n, n, '{"path":"","agent":"payables","labels":{${inRecord}}}'
      from ${numbers(tasks)}`,
    ...Object.entries(labels).map(
      ([name, value]) =>
        `insert into labels (root, name, value) select ${digest('n')}, '${name}', ${value} from ${numbers(tasks)}`,
    ),
    `insert into events (root, key, task_id, at, type, tool, entry)
      select ${digest(task)}, ${digest('n')}, 'task-' || ${task}, n,
        case when n % 2 = 0 then 'tool_call' else 'tool_result' end, ${tool},
        '{"stepId":"pay","message":"Attempt 1","data":{"requestId":"' || ${digest('n / 2')} || '","tool":"' || ${tool} ||
        '","effect":"write","attempt":1,"principal":"ann","decision":"plan","input":{"order":"PO-1042","cents":74970}}}'
      from ${numbers(tasks * entriesPerTask)}`,
  ];
  await db.transaction().execute(async (transaction) => {
    if (!isPostgres(db)) await sql`pragma cache_size = -500000`.execute(transaction);
    for (const statement of statements) await sql.raw(statement).execute(transaction);
  });
  // The reads must not pay for the fill's housekeeping.
  for (const statement of isPostgres(db) ? ['vacuum analyze', 'checkpoint'] : ['pragma wal_checkpoint(truncate)'])
    await sql.raw(statement).execute(db);
}

const fillStore = ({ folder, url, size }) => withDatabase(folder, url, (db) => fill(db, size));

async function time({ read }, filter) {
  const startedAt = performance.now();
  let matches = 0;
  for await (const _ of readAudit(read, filter)) matches += 1;
  return { ms: performance.now() - startedAt, matches };
}

const median = (runs) => runs.map(({ ms }) => ms).sort((a, b) => a - b)[runs.length >> 1];

/** Returns the ratios. The two stores take turns, so that a busy moment of the machine hits both. */
async function compare(database, records) {
  const ratios = [];
  for (const [name, filter] of Object.entries(filters)) {
    const runs = [[], []];
    for (let round = 0; round < options.rounds; round += 1)
      for (const [index, record] of records.entries()) runs[index].push(await time(record, filter));
    const [{ matches }] = runs[0];
    assert(matches > 0 && runs.flat().every((run) => run.matches === matches), `${name}: the matches differ.`);
    const [few, many] = runs.map(median);
    ratios.push(many / few);
    console.log(
      `${database}, ${name}, ${matches} matches: ${many.toFixed(2)} ms against ${few.toFixed(2)} ms, ${(many / few).toFixed(2)} times the time`,
    );
  }
  return ratios;
}

const ratios = [];
const sizes = { small, large: options.entries };
for (const database of options.store)
  ratios.push(...(await withStores(database, sizes, fillStore, (records) => compare(database, records))));
const passed = ratios.every((ratio) => ratio <= target);
console.log(`The target of ${target} was ${passed ? 'met' : 'MISSED'}.`);
process.exit(passed ? 0 : 1);
