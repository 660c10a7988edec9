import { join } from 'node:path';
import type { Kysely } from 'kysely';
import { messageOf, YnuoError } from '../core/errors.js';
import { Artifacts } from './artifacts.js';
import { Decisions } from './decisions.js';
import { Events } from './events.js';
import { Ledger } from './ledger.js';
import type { Database } from './schema.js';
import { openSqlite } from './sqlite.js';
import { Tasks } from './tasks.js';

export class Store {
  readonly artifacts: Artifacts;
  readonly decisions: Decisions;
  readonly events: Events;
  readonly ledger: Ledger;
  readonly tasks: Tasks;

  constructor(readonly db: Kysely<Database>) {
    this.artifacts = new Artifacts(db);
    this.decisions = new Decisions(db);
    this.events = new Events(db);
    this.ledger = new Ledger(db);
    this.tasks = new Tasks(db);
  }

  close(): Promise<void> {
    return this.db.destroy();
  }
}

/** Opens the store in a data folder, creating and migrating it as needed. */
export async function openStore(home: string): Promise<Store> {
  const file = join(home, 'ynuo.db');
  try {
    return new Store(await openSqlite(file));
  } catch (error) {
    if (error instanceof YnuoError) throw error;
    throw new YnuoError('store_unavailable', `Cannot open the store ${file}: ${messageOf(error)}. Check YNUO_HOME.`);
  }
}
