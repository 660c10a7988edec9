import { Kysely, PostgresDialect, sql } from 'kysely';
import { messageOf, YnuoError } from '../../core/errors.js';
import { readDatabaseUrl } from './database-url.js';
import { type OpenedDatabase, postgresSchema } from './dialect.js';
import { hasTables, migrate, type QueueCheck } from './migrations.js';
import { isOutage } from './outage.js';
import { createPool } from './postgres-pool.js';
import type { Database } from './schema.js';

/** Connects and runs `begin`. If that fails, it disconnects and throws an error that says what to check. */
async function connect<T>(url: string, begin: (db: Kysely<Database>, name: string) => Promise<T>): Promise<T> {
  const address = readDatabaseUrl(url);
  const dialect = new PostgresDialect({ pool: createPool(address) });
  const db = new Kysely<Database>({ dialect }).withSchema(postgresSchema);
  try {
    return await begin(db, `Postgres at ${address.name}`);
  } catch (error) {
    await db.destroy();
    if (error instanceof YnuoError) throw error;
    const problem = isOutage(error) ? messageOf(error) : `Cannot use Postgres at ${address.name}: ${messageOf(error)}`;
    throw new YnuoError('store_unavailable', `${problem}. ${remedyFor(problem)}`);
  }
}

function remedyFor(problem: string): string {
  if (/permission denied/.test(problem))
    return `The role must own the schema ${postgresSchema}, or be allowed to create it.`;
  if (/self.signed certificate|unable to (get|verify) .*certificate|certificate's altnames/.test(problem))
    return "Name the file of the server's authority with sslrootcert in the URL, and use a host name that the certificate has. To encrypt without checking, write sslmode=require&uselibpqcompat=true.";
  return 'Check YNUO_DATABASE_URL, and that the server runs.';
}

async function checkEncoding(db: Kysely<Database>, name: string): Promise<void> {
  const { rows } = await sql<{ server_encoding: string }>`show server_encoding`.execute(db);
  const encoding = rows[0]?.server_encoding;
  if (encoding === 'UTF8' || encoding === 'SQL_ASCII') return;
  throw new YnuoError(
    'store_unavailable',
    `${name} has the encoding ${encoding}, which can't hold all text. Use a database with the encoding UTF8.`,
  );
}

async function findPgvector(db: Kysely<Database>): Promise<string | undefined> {
  const { rows } = await sql<{ nspname: string }>`
    select nspname from pg_extension join pg_namespace on pg_namespace.oid = extnamespace
    where extname = 'vector' and has_schema_privilege(extnamespace, 'usage')`.execute(db);
  return rows[0]?.nspname;
}

export function openPostgres(url: string, checkQueues?: QueueCheck): Promise<OpenedDatabase> {
  return connect(url, async (db, name) => {
    await checkEncoding(db, name);
    const id = await migrate(db, checkQueues);
    return { db, name, id, pgvector: await findPgvector(db) };
  });
}

/** A connection for the length of `use`, to a database that need have no store yet. */
export function withPostgres<T>(url: string, use: (db: Kysely<Database>, name: string) => Promise<T>): Promise<T> {
  return connect(url, async (db, name) => {
    await checkEncoding(db, name);
    const result = await use(db, name);
    await db.destroy();
    return result;
  });
}

export function hasPostgresStore(url: string): Promise<boolean> {
  return withPostgres(url, hasTables);
}

/** Throws unless a worker could make the store here, and makes none. Returns the database's name for messages. */
export function checkRoomForStore(url: string): Promise<string> {
  return connect(url, async (db, name) => {
    await checkEncoding(db, name);
    const { rows } = await sql<{ allowed: boolean }>`
      select coalesce(
        (select has_schema_privilege(oid, 'create') from pg_namespace where nspname = ${postgresSchema}),
        has_database_privilege(current_database(), 'create')
      ) as allowed`.execute(db);
    if (!rows[0]?.allowed) throw new Error('permission denied to make the store');
    await db.destroy();
    return name;
  });
}
