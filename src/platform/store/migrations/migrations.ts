import { type Kysely, sql } from 'kysely';
import { YnuoError } from '../../../core/errors.js';
import { isPostgres, postgresSchema, withLock } from '../database/dialect.js';
import type { Database } from '../schema.js';
import { createFormat1 } from './format-1.js';
import { upgradeToFormat2 } from './format-2.js';
import { upgradeToFormat3 } from './format-3.js';

/** Migration n upgrades a store to format n. Never change one that has been released. */
const migrations = [createFormat1, upgradeToFormat2, upgradeToFormat3];

export const currentFormat = migrations.length;
export const migrationLock = 'migration';

export async function hasTables(db: Kysely<Database>): Promise<boolean> {
  const query = isPostgres(db)
    ? sql`select 1 from pg_tables where schemaname = ${postgresSchema} and tablename = 'store'`
    : sql`select 1 from sqlite_master where name = 'store'`;
  return (await query.execute(db)).rows.length > 0;
}

async function readFormat(db: Kysely<Database>): Promise<{ id: string; format: number }> {
  if (!(await hasTables(db))) return { id: '', format: 0 };
  const row = await db.selectFrom('store').select(['id', 'format']).executeTakeFirstOrThrow();
  if (row.format <= currentFormat) return row;
  throw new YnuoError(
    'store_too_new',
    `A newer version of Ynuo wrote this store: it has format ${row.format}, and this one knows ${currentFormat}. Upgrade the ynuo package.`,
  );
}

/** Throws if an older worker serves one of the queues from this store. */
export type QueueCheck = (taskQueues: string[], storeId: string) => Promise<void>;

/** Those of the open tasks first, and then of the latest others. */
async function recentTaskQueues(db: Kysely<Database>): Promise<string[]> {
  const recent = db.selectFrom('tasks').select('key').orderBy(sql`snapshot is not null`).orderBy('started_at', 'desc');
  const rows = await db.selectFrom('tasks').select('record').where('key', 'in', recent.limit(500)).execute();
  return rows.map(({ record }) => JSON.parse(record).taskQueue);
}

/** Brings the store up to date, wholly or not at all, and returns its ID. */
export async function migrate(db: Kysely<Database>, checkQueues?: QueueCheck): Promise<string> {
  const found = await readFormat(db);
  if (found.format === currentFormat) return found.id;
  if (found.format > 0) await checkQueues?.(await recentTaskQueues(db), found.id);
  return withLock(db, migrationLock, migrateIn);
}

/** As `migrate`, in a transaction that holds `migrationLock`. */
export async function migrateIn(transaction: Kysely<Database>): Promise<string> {
  // Another worker may have migrated while this one waited for the lock.
  const { format } = await readFormat(transaction);
  for (const migration of migrations.slice(format)) await migration(transaction);
  await transaction.updateTable('store').set({ format: currentFormat }).execute();
  return (await readFormat(transaction)).id;
}
