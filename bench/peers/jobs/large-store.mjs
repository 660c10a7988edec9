// Whether the inbox, a list and `usage` take as long in a large store as in a small one, through each interface.
import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { sql } from 'kysely';
import { createClient } from 'ynuo/client';
import { createConsole } from 'ynuo/http';
import { digest } from '../../../dist/platform/digest.js';
import { isPostgres } from '../../../dist/platform/store/database/dialect.js';
import { ownerColumns } from '../../../dist/platform/store/owners.js';
import { openStore } from '../../../dist/platform/store/store.js';
import { startPostgres } from '../../support/postgres.mjs';
import { atMost, median, units } from '../support/figures.mjs';
import { environment, newTask } from '../support/rig.mjs';
import { planOf } from '../ynuo/plan.mjs';

const cli = fileURLToPath(new URL('../../../dist/cli/main.js', import.meta.url));
const openRequests = 20;

async function all(items) {
  const found = [];
  for await (const item of items) found.push(item);
  return found;
}

/** Copies a real task that has ended, with a model call each, to a minute apart and ten principals. */
async function fill({ db }, taskId, from, to, now) {
  const model = await db.selectFrom('tasks').selectAll().where('task_id', '=', taskId).executeTakeFirstOrThrow();
  for (let start = from; start < to; start += 500) {
    const tasks = Array.from({ length: Math.min(500, to - start) }, (_, offset) => {
      const [key, id, at] = [digest(start + offset), `old-${start + offset}`, now - (start + offset + 1) * 60_000];
      const principal = { id: `customer-${offset % 10}` };
      const record = { ...JSON.parse(model.record), key, root: key, taskId: id, startedAt: at, principal };
      const texts = { record: JSON.stringify(record), ending: JSON.stringify({ status: 'done', at }) };
      return {
        ...model,
        key,
        root: key,
        task_id: id,
        started_at: at,
        listed_at: at,
        ...texts,
        ...ownerColumns(record),
      };
    });
    const call = { path: '', role: 'planner', reply: '{}', input_tokens: 900, output_tokens: 100 };
    await db.insertInto('tasks').values(tasks).execute();
    await db
      .insertInto('decisions')
      .values(tasks.map(({ key }) => ({ key, root: key, ...call })))
      .execute();
  }
  // Postgres gathers its statistics within a minute or so, and a real store doesn't grow a hundredfold in that time.
  if (isPostgres(db)) await sql`analyze`.execute(db);
}

/** Each reads, and gives the number that shows that it read what it should. */
function readsOf(client, env) {
  const handler = createConsole({ client, authorize: () => ({ principal: { id: 'staff' }, scope: 'all' }) });
  const http = async (call, input) => {
    const query = new URLSearchParams({ ynuo: call, input: JSON.stringify(input) });
    const response = await handler(new Request(`http://localhost/?${query}`, { headers: { 'x-ynuo-console': '1' } }));
    return (await response.json()).items.length;
  };
  const command = async (...args) =>
    JSON.parse((await promisify(execFile)(process.execPath, [cli, ...args, '--json'], { env })).stdout);
  const count = async (items) => (await all(items)).length;
  const isAnHour = ({ tasks }) => tasks > 50 && tasks < 90;
  return {
    'The inbox': [() => count(client.waiting()), openRequests],
    'A list of 50': [() => count(client.list({ limit: 50 })), 50],
    "A list of 50 of one principal's": [() => count(client.list({ principal: 'customer-3', limit: 50 })), 50],
    "`usage` of an agent's last hour": [
      async () => isAnHour(await client.usage({ agent: 'bench', since: '1h' })),
      true,
    ],
    "The console's inbox": [() => http('inbox', { count: 50 }), openRequests],
    "The console's list": [() => http('tasks', { count: 50 }), 50],
    '`ynuo waiting`': [async () => (await command('waiting')).length, openRequests],
    '`ynuo list`': [async () => (await command('list')).length, 50],
    '`ynuo usage --since 1h`': [async () => isAnHour(await command('usage', '--since', '1h')), true],
  };
}

async function timeAll(reads, repeats) {
  const medians = {};
  for (const [name, [read, expected]] of Object.entries(reads)) {
    const times = [];
    for (let left = name.startsWith('`ynuo') ? Math.ceil(repeats / 4) : repeats; left >= 0; left -= 1) {
      const began = performance.now();
      const found = await read();
      if (found !== expected) throw new Error(`${name} gave ${found}.`);
      times.push(performance.now() - began);
    }
    medians[name] = median(times.slice(1));
  }
  return medians;
}

const largeStoreOn = (database) => ({
  title: `100,000 tasks against 1,000, on ${database}`,
  contenders: ['ynuo'],
  repeats: 11,
  async measure(rig, { repeats, tiny }) {
    const postgres = database === 'Postgres' ? await startPostgres() : undefined;
    const [home, databaseUrl] = [join(rig.folder, 'ynuo'), postgres?.url];
    const worker = await rig.spawn('ynuo', { effect: 'write', approval: true, databaseUrl });
    const client = await createClient({ address: rig.address, taskQueue: 'ynuo', home, databaseUrl });
    const store = await openStore(home, databaseUrl);
    try {
      const ended = await client.start({ plan: { steps: [{ id: 'wait', wait: '1ms' }] } });
      await ended.result();
      for (let count = 0; count < openRequests; count += 1)
        await client.start({ plan: planOf(newTask({ length: 1 })) });
      while ((await all(client.waiting())).length < openRequests) await new Promise((done) => setTimeout(done, 200));
      await worker.kill();
      const env = { ...environment, TEMPORAL_ADDRESS: rig.address, YNUO_HOME: home, YNUO_DATABASE_URL: databaseUrl };
      const [reads, now] = [readsOf(client, env), Date.now()];
      await fill(store, ended.id, 0, 1_000, now);
      const small = await timeAll(reads, repeats);
      await fill(store, ended.id, 1_000, tiny ? 1_500 : 100_000, now);
      const large = await timeAll(reads, repeats);
      return Object.keys(reads).map((figure) => {
        const ratio = large[figure] / small[figure];
        return {
          figure,
          values: { ynuo: large[figure] },
          unit: units.ms,
          ratio: [ratio, 'times the time'],
          target: atMost(2, ratio),
        };
      });
    } finally {
      await Promise.all([client.close(), store.close()]);
      await postgres?.stop();
    }
  },
});

export const largeStore = { 'large-sqlite': largeStoreOn('SQLite'), 'large-postgres': largeStoreOn('Postgres') };
