import { Kysely, PostgresDialect, type PostgresPool, type PostgresPoolClient, sql } from 'kysely';
import pg from 'pg';
import { messageOf, YnuoError } from '../../../core/errors.js';
import { hasTables, migrate, type QueueCheck } from '../migrations/migrations.js';
import type { Database } from '../schema.js';
import { type DatabaseAddress, readDatabaseUrl } from './database-url.js';
import { type OpenedDatabase, postgresSchema, withoutNul } from './dialect.js';
import { isOutage, StoreOutage } from './outage.js';

/** Connects and runs `begin`. If that fails, it disconnects and throws an error that says what to check. */
async function connect<T>(url: string, begin: (db: Kysely<Database>, name: string) => Promise<T>): Promise<T> {
  const address = readDatabaseUrl(url);
  const dialect = new PostgresDialect({ pool: createPool(address) });
  const db = new Kysely<Database>({ dialect }).withSchema(postgresSchema);
  try {
    const name = `Postgres at ${address.name}`;
    await checkEncoding(db, name);
    return await begin(db, name);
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
    const id = await migrate(db, checkQueues);
    return { db, name, id, pgvector: await findPgvector(db) };
  });
}

/** A connection for the length of `use`, to a database that need have no store yet. */
export function withPostgres<T>(url: string, use: (db: Kysely<Database>, name: string) => Promise<T>): Promise<T> {
  return connect(url, async (db, name) => {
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
  return withPostgres(url, async (db, name) => {
    const { rows } = await sql<{ allowed: boolean }>`
      select coalesce(
        (select has_schema_privilege(oid, 'create') from pg_namespace where nspname = ${postgresSchema}),
        has_database_privilege(current_database(), 'create')
      ) as allowed`.execute(db);
    if (!rows[0]?.allowed) throw new Error('permission denied to make the store');
    return name;
  });
}

type Query = (text: string, parameters: unknown[]) => Promise<unknown>;

/** SQLSTATEs that blame the statement: bad data, a constraint, bad SQL (but not a missing right), a size limit. */
const statementErrors = /^(22|23|42(?!501)|54)/;

// For this pool alone, since the user's program may use pg too. Positions, times and counts all fit a double.
const types = new pg.TypeOverrides();
types.setTypeParser(pg.types.builtins.INT8, Number);
types.setTypeParser(pg.types.builtins.NUMERIC, Number);

/** A pool that throws `StoreOutage` for every connection failure. Many of pg's own errors have no code. */
function createPool({ connectionString, name, connectTimeout = 10_000, timeouts }: DatabaseAddress): PostgresPool {
  const pool = new pg.Pool({
    connectionString,
    connectionTimeoutMillis: connectTimeout,
    fallback_application_name: 'ynuo-store',
    // A script that has read the store ends without closing its client.
    allowExitOnIdle: true,
    keepAlive: true,
    max: 10,
    pipeline: true,
    // For a server that has vanished, and so enforces nothing. The URL can override it.
    query_timeout: 35_000,
    types,
  });
  // A broken connection fails its next query. Without a listener, its error event would end the process.
  pool.on('error', () => {});
  pool.on('connect', (client) => client.on('error', () => {}));

  const outageOf = (error: unknown): StoreOutage => {
    // A host with several addresses fails with one error for each, and no message.
    const cause = error instanceof AggregateError ? error.errors[0] : error;
    return new StoreOutage(`Cannot use Postgres at ${name}: ${messageOf(cause)}`, { cause });
  };
  return {
    end: () => pool.end(),
    async connect() {
      try {
        const client = await pool.connect();
        return guarded(client, withSettings(client, timeouts), outageOf);
      } catch (error) {
        throw outageOf(error);
      }
    },
  };
}

/**
 * Behind a pooler, a session's settings would pass to other clients. So each transaction makes them for itself, and a
 * statement outside one gets its own, which is pipelined and takes no further round trip.
 */
function withSettings(client: pg.PoolClient, timeouts: DatabaseAddress['timeouts']): Query {
  const settings = Object.entries(timeouts).map(([name, value]) => `set local ${name} = ${value}`);
  const begin = (text: string): Promise<unknown> => client.query([text, ...settings].join('; '));
  let inTransaction = false;
  return async (text, parameters) => {
    if (/^(begin|start transaction)\b/.test(text)) {
      inTransaction = true;
      return begin(text).then(() => ({ rows: [] }));
    }
    if (inTransaction) {
      inTransaction = text !== 'commit' && text !== 'rollback';
      return client.query(text, parameters);
    }
    // All three must have ended before the connection is used again. After an error, the commit rolls back.
    const sent = [begin('begin'), client.query(text, parameters), client.query('commit')];
    await Promise.allSettled(sent);
    for (const statement of sent) await statement;
    return sent[1];
  };
}

/** After an outage the connection is given up, so that no rollback waits on it and no later query gets it. */
function guarded(client: pg.PoolClient, send: Query, outageOf: (error: unknown) => StoreOutage): PostgresPoolClient {
  let outage: StoreOutage | undefined;
  const query: Query = async (text, parameters) => {
    if (outage) throw outage;
    try {
      return await send(text, parameters.map(withoutNul));
    } catch (error) {
      if (error instanceof pg.DatabaseError && statementErrors.test(error.code ?? '')) throw error;
      outage = outageOf(error);
      throw outage;
    }
  };
  return { query, release: (discard?: boolean) => client.release(outage ?? discard) } as PostgresPoolClient;
}
