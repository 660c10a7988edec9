// The real store on SQLite in memory. Each worker reaches it over a link that takes time, and that dies with the worker.
import { DatabaseSync } from '@photostructure/sqlite';
import { Kysely, SqliteDialect } from 'kysely';
import { directAccess } from '../../dist/platform/store/database/dialect.js';
import { StoreOutage } from '../../dist/platform/store/database/outage.js';
import { kyselyFor } from '../../dist/platform/store/database/sqlite.js';
import { migrate } from '../../dist/platform/store/migrations/migrations.js';
import { Store } from '../../dist/platform/store/store.js';
import { random } from './clock.mjs';

const connection = new DatabaseSync(':memory:');
await migrate(kyselyFor(connection));
const tables = connection.prepare("select name from sqlite_master where type = 'table' and name != 'store'").all();
const emptying = tables.map(({ name }) => `delete from "${name}";`).join('');

const storeOn = (db) => new Store({ db, id: 'simulated', name: 'memory' });

/** A process has one database, since making its tables takes longer than a scenario. */
export function emptyStore() {
  connection.exec(emptying);
  return storeOn(kyselyFor(connection));
}

export function linkTo({ db }, worker, world) {
  const failIfDue = () => {
    if (world.suffers('outages')) throw new StoreOutage('The connection to the store broke.');
  };
  const send = async (request) => {
    await worker.pass();
    failIfDue();
    const reply = await request();
    await worker.pass();
    failIfDue();
    return reply;
  };
  const link = { executeQuery: (query) => send(() => db.executeQuery(query)) };
  const driver = { async init() {}, acquireConnection: async () => link, async releaseConnection() {} };
  const linked = new Kysely({ dialect: Object.assign(new SqliteDialect({}), { createDriver: () => driver }) });
  const direct = directAccess.get(db);
  directAccess.set(linked, {
    // SQLite answers such a read at once, and Postgres doesn't.
    tryQuery: (...query) => (worker.isAwake && random.chance(0.7) ? direct.tryQuery(...query) : undefined),
    transact: (...work) => send(() => direct.transact(...work)),
  });
  return storeOn(linked);
}
