// Where SQLite and Postgres differ in what the rest of the store asks of them.
import { type Kysely, PostgresIntrospector, sql } from 'kysely';
import { digestText } from '../digest.js';
import type { Database } from './schema.js';

/** Not `ynuo`: Postgres puts a role's own tables in the schema of the role's name, where there is one. */
export const postgresSchema = 'ynuo_store';

export interface OpenedDatabase {
  db: Kysely<Database>;
  id: string;
  /** Where the store is, fit for a message. */
  name: string;
  /** The schema that pgvector is installed in, if it is. */
  pgvector?: string;
}

export function isPostgres(db: Kysely<Database>): boolean {
  return db.introspection instanceof PostgresIntrospector;
}

/** Runs a transaction while no other with the same key runs, on any machine. SQLite runs one at a time anyway. */
export function withLock<T>(
  db: Kysely<Database>,
  key: string,
  work: (transaction: Kysely<Database>) => Promise<T>,
): Promise<T> {
  if (!isPostgres(db)) return db.transaction().execute(work);
  const lock = BigInt.asIntN(64, BigInt(`0x${digestText(`${postgresSchema}:${key}`)}`));
  // Under a stricter default, the work would not see what was committed while it waited for the lock.
  return db
    .transaction()
    .setIsolationLevel('read committed')
    .execute(async (transaction) => {
      await sql`select pg_advisory_xact_lock(${lock})`.execute(transaction);
      return work(transaction);
    });
}

/** JSON text has no NUL, but an ID may. Postgres would refuse it, and SQLite would cut the ID short into another. */
export function withoutNul(parameter: unknown): unknown {
  return typeof parameter === 'string' ? parameter.replaceAll('\0', '␀') : parameter;
}
