import { type Kysely, type Migration, Migrator } from 'kysely';
import { messageOf, YnuoError } from '../core/errors.js';
import { createMemoryTables } from './memory-tables.js';
import type { Database } from './schema.js';

async function createTaskTables(db: Kysely<unknown>): Promise<void> {
  await db.schema
    .createTable('artifacts')
    .addColumn('ref', 'text', (column) => column.primaryKey())
    .addColumn('root', 'text', (column) => column.notNull())
    .addColumn('json', 'text', (column) => column.notNull())
    .execute();
  await db.schema
    .createTable('tasks')
    .addColumn('key', 'text', (column) => column.primaryKey())
    .addColumn('root', 'text', (column) => column.notNull())
    .addColumn('task_id', 'text', (column) => column.notNull())
    .addColumn('started_at', 'bigint', (column) => column.notNull())
    .addColumn('record', 'text', (column) => column.notNull())
    .addColumn('snapshot', 'text')
    .execute();
  await db.schema.createIndex('tasks_by_id').on('tasks').columns(['task_id', 'started_at']).execute();
  await db.schema
    .createTable('calls')
    .addColumn('request_id', 'text', (column) => column.primaryKey())
    .addColumn('root', 'text', (column) => column.notNull())
    .addColumn('path', 'text', (column) => column.notNull())
    .addColumn('fingerprint', 'text', (column) => column.notNull())
    .addColumn('effect', 'text', (column) => column.notNull())
    .addColumn('state', 'text', (column) => column.notNull())
    .addColumn('version', 'integer', (column) => column.notNull())
    .addColumn('sequence', 'bigint', (column) => column.notNull())
    .addColumn('entry', 'text', (column) => column.notNull())
    .execute();
  await db.schema.createIndex('calls_in_order').on('calls').columns(['root', 'effect', 'sequence']).execute();
  await db.schema.createIndex('calls_by_fingerprint').on('calls').columns(['root', 'fingerprint']).execute();
  await db.schema
    .createTable('decisions')
    .addColumn('key', 'text', (column) => column.primaryKey())
    .addColumn('root', 'text', (column) => column.notNull())
    .addColumn('path', 'text', (column) => column.notNull())
    .addColumn('role', 'text', (column) => column.notNull())
    .addColumn('input_tokens', 'integer', (column) => column.notNull())
    .addColumn('output_tokens', 'integer', (column) => column.notNull())
    .addColumn('cost', 'double precision')
    .addColumn('reply', 'text', (column) => column.notNull())
    .execute();
  await db.schema.createIndex('decisions_by_root').on('decisions').column('root').execute();
  await db.schema
    .createTable('events')
    .addColumn('position', 'integer', (column) => column.primaryKey().autoIncrement())
    .addColumn('root', 'text', (column) => column.notNull())
    .addColumn('key', 'text', (column) => column.notNull())
    .addColumn('task_id', 'text', (column) => column.notNull())
    .addColumn('at', 'bigint', (column) => column.notNull())
    .addColumn('type', 'text', (column) => column.notNull())
    .addColumn('entry', 'text', (column) => column.notNull())
    .addUniqueConstraint('events_once', ['root', 'key'])
    .execute();
  await db.schema.createIndex('events_in_order').on('events').columns(['root', 'position']).execute();
  await db.schema
    .createTable('secrets')
    .addColumn('root', 'text', (column) => column.notNull())
    .addColumn('placeholder', 'text', (column) => column.notNull())
    .addColumn('digest', 'text', (column) => column.notNull())
    .addColumn('value', 'text', (column) => column.notNull())
    .addPrimaryKeyConstraint('secrets_by_placeholder', ['root', 'placeholder'])
    .addUniqueConstraint('secrets_by_digest', ['root', 'digest'])
    .execute();
}

const migrations: Record<string, Migration> = {
  '001_tasks': { up: createTaskTables },
  '002_memory': { up: createMemoryTables },
};

/** Brings the schema up to date. The caller holds the database's write lock. */
export async function migrate(db: Kysely<Database>): Promise<void> {
  const { error } = await new Migrator({ db, provider: { getMigrations: async () => migrations } }).migrateToLatest();
  if (!error) return;
  if (/previously executed migration .* is missing/.test(messageOf(error))) {
    throw new YnuoError('store_too_new', 'A newer version of Ynuo wrote this store. Upgrade the ynuo package.');
  }
  throw error;
}
