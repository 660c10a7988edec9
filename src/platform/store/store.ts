import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { type Kysely, sql } from 'kysely';
import { messageOf, type Reason, YnuoError } from '../../core/errors.js';
import { sqliteFileName } from '../../core/names.js';
import { isPostgres, type OpenedDatabase, postgresSchema, type Work, withLock } from './database/dialect.js';
import { describeOutage } from './database/outage.js';
import { Ledger } from './effects/ledger.js';
import { Events } from './log/events.js';
import { LogWatcher } from './log/log-watcher.js';
import { NoteVectors } from './memory/notes.js';
import type { QueueCheck } from './migrations/migrations.js';
import type { Database } from './schema.js';
import { Messages } from './sessions/messages.js';
import { Decisions } from './tasks/decisions.js';
import { OutsideEvents } from './tasks/outside-events.js';
import { Tasks } from './tasks/tasks.js';
import { Artifacts } from './values/artifacts.js';
import { Files } from './values/files.js';

/** Longer than the longest interval between an activity's attempts. */
const refusalAge = 6_000;

export class Store {
  readonly db: Kysely<Database>;
  readonly id: string;
  readonly name: string;
  readonly artifacts: Artifacts;
  readonly decisions: Decisions;
  readonly events: Events;
  readonly files: Files;
  readonly ledger: Ledger;
  readonly logWatcher: LogWatcher;
  readonly messages: Messages;
  readonly outsideEvents: OutsideEvents;
  readonly tasks: Tasks;
  readonly vectors: NoteVectors;
  private readonly changedAt: number;
  private refusal?: { reason: Reason; at: number };

  /** A replay's store finds the artifacts and files that it lacks in its `source`. */
  constructor({ db, id, name, pgvector, changedAt = 0 }: OpenedDatabase, source?: Store) {
    this.changedAt = changedAt;
    this.db = db;
    this.id = id;
    this.name = name;
    this.vectors = new NoteVectors(db, pgvector);
    this.artifacts = new Artifacts(db, source?.artifacts);
    this.decisions = new Decisions(db);
    this.events = new Events(db);
    this.files = new Files(db, source?.files);
    this.ledger = new Ledger(db);
    this.logWatcher = new LogWatcher(db);
    this.messages = new Messages(db);
    this.outsideEvents = new OutsideEvents(db);
    this.tasks = new Tasks(db);
  }

  /** No backup has been put in the store's place since then. Often none was at that time either. */
  async replacedAt(): Promise<number> {
    return isPostgres(this.db) ? placedAt(this.db) : this.changedAt;
  }

  noteOutage(error: unknown): Reason {
    const reason = describeOutage(this.name, error);
    if (reason.code === 'store_unwritable') this.refusal = { reason, at: Date.now() };
    return reason;
  }

  /** What is wrong with the store, if anything. A small write may fit on a full disk, so tasks' latest writes count too. */
  async check(): Promise<Reason | undefined> {
    const probe: Work<unknown> = async (transaction) => {
      await transaction.insertInto('artifacts').values({ ref: 'probe', root: '', json: 'null' }).execute();
      return transaction.deleteFrom('artifacts').where('ref', '=', 'probe').execute();
    };
    try {
      await this.tasks.locate('');
      await withLock(this.db, 'probe', probe, { durable: false });
      return this.refusal && Date.now() - this.refusal.at < refusalAge ? this.refusal.reason : undefined;
    } catch (error) {
      return describeOutage(this.name, error);
    }
  }

  close(): Promise<void> {
    return this.db.destroy();
  }
}

export function sqliteFile(home: string): string {
  return join(home, sqliteFileName);
}

/** `ynuo store copy` leaves this file beside a store that it has copied. */
export function copiedNote(file: string): string {
  return `${file}.copied`;
}

/** Opens the store in Postgres, or without a URL in the data folder, creating and migrating it as needed. */
export async function openStore(home: string, databaseUrl?: string, checkQueues?: QueueCheck): Promise<Store> {
  if (databaseUrl)
    return new Store(await (await import('./database/postgres.js')).openPostgres(databaseUrl, checkQueues));
  const file = sqliteFile(home);
  if (existsSync(copiedNote(file)))
    throw new YnuoError(
      'different_store',
      `The store ${file} has been copied to Postgres, and going on here could repeat writes. Set YNUO_DATABASE_URL. If no worker has used the copy, you may delete ${copiedNote(file)} instead.`,
    );
  const { openSqlite } = await import('./database/sqlite.js').catch((error) => {
    const remedy = "In a bundled program, mark '@photostructure/sqlite' as external.";
    throw new YnuoError('no_driver', `Cannot load SQLite for the store ${file}: ${messageOf(error)}. ${remedy}`);
  });
  try {
    return new Store(await openSqlite(file, checkQueues));
  } catch (error) {
    if (error instanceof YnuoError) throw error;
    throw new YnuoError('store_unavailable', `Cannot open the store ${file}: ${messageOf(error)}. Check YNUO_HOME.`);
  }
}

/** As `openStore`, but nothing where no worker has made the store: looking must not leave one behind. */
export async function findStore(
  home: string,
  databaseUrl?: string,
  checkQueues?: QueueCheck,
): Promise<Store | undefined> {
  const exists = databaseUrl
    ? await (await import('./database/postgres.js')).hasPostgresStore(databaseUrl)
    : existsSync(sqliteFile(home));
  return exists ? openStore(home, databaseUrl, checkQueues) : undefined;
}

// What the store's one row says of the store as a whole, to every worker that shares it.

/** Whichever way a backup is put back, it is on a server that has started since, in another database or in a new table. */
const presentPlace = sql<string>`concat_ws(' ', extract(epoch from pg_postmaster_start_time()),
  (select oid from pg_database where datname = current_database()), pg_relation_filenode(${`${postgresSchema}.calls`}::regclass))`;

/** When a worker first found the Postgres store where it is now. */
export async function placedAt(db: Kysely<Database>): Promise<number> {
  const row = await db
    .selectFrom('store')
    .select(['place', 'placed_at', presentPlace.as('now')])
    .executeTakeFirstOrThrow();
  if (row.place === row.now) return row.placed_at;
  const moved = { place: row.now, placed_at: Date.now() };
  await db.updateTable('store').set(moved).execute();
  return moved.placed_at;
}

export async function countErasures(db: Kysely<Database>): Promise<number> {
  return (await db.selectFrom('store').select('erasures').executeTakeFirstOrThrow()).erasures;
}

export async function announceErasure(db: Kysely<Database>): Promise<void> {
  await db.updateTable('store').set({ erasures: sql`erasures + 1` }).execute();
}
