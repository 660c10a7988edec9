// Where SQLite and Postgres differ in what the rest of the store asks of them.
import { type Compilable, type CompiledQuery, type Kysely, PostgresIntrospector, type RawBuilder, sql } from 'kysely';
import { digestText } from '../../digest.js';
import type { Database } from '../schema.js';

/** Not `ynuo`: Postgres puts a role's own tables in the schema of the role's name, where there is one. */
export const postgresSchema = 'ynuo_store';

export interface OpenedDatabase {
  db: Kysely<Database>;
  id: string;
  /** Where the store is, fit for a message. */
  name: string;
  /** The schema that pgvector is installed in, if it is. */
  pgvector?: string;
  /** When a SQLite file had last been changed, before it was opened. */
  changedAt?: number;
}

export function isPostgres(db: Kysely<Database>): boolean {
  return db.introspection instanceof PostgresIntrospector;
}

export type Work<T> = (transaction: Kysely<Database>) => Promise<T>;

export interface CommitOptions {
  /** On SQLite it may share a transaction with others. The work may then run twice, and must change only the database. */
  shared?: boolean;
  /** With false, SQLite doesn't wait for the disk. A power cut can then lose the work, until the next durable commit. */
  durable?: boolean;
}

/** SQLite is synchronous, so its busiest paths skip the dozens of promises that Kysely makes for each query. */
interface DirectAccess {
  /** The rows, or nothing where the query would have to wait. */
  tryQuery(text: string, parameters: unknown[]): unknown[] | undefined;
  transact?<T>(key: string, work: Work<T>, options: CommitOptions): Promise<T>;
}

export const directAccess = new WeakMap<Kysely<Database>, DirectAccess>();

/** Runs a transaction while no other with the same key runs, on any machine. SQLite runs one at a time anyway. */
export function withLock<T>(db: Kysely<Database>, key: string, work: Work<T>, options: CommitOptions = {}): Promise<T> {
  const direct = directAccess.get(db);
  if (direct?.transact) return direct.transact(key, work, options);
  // Under a stricter default, the work would not see what was committed while it waited for the lock.
  return db
    .transaction()
    .setIsolationLevel('read committed')
    .execute(async (transaction) => {
      await takeLock(transaction, key);
      return work(transaction);
    });
}

/** Holds a lock until the transaction ends. Take several locks in one order everywhere, or Postgres may deadlock. */
export async function takeLock(
  transaction: Kysely<Database>,
  keys: string | string[],
  { shared = false } = {},
): Promise<void> {
  if (directAccess.has(transaction) || !isPostgres(transaction)) return;
  const take = sql.raw(shared ? 'pg_advisory_xact_lock_shared' : 'pg_advisory_xact_lock');
  const locks = [keys].flat().map((key) => BigInt.asIntN(64, BigInt(`0x${digestText(`${postgresSchema}:${key}`)}`)));
  await sql`select ${sql.join(locks.map((lock) => sql`${take}(${lock})`))}`.execute(transaction);
}

/** JSON text has no NUL, but an ID may. Postgres would refuse it, and SQLite would cut the ID short into another. */
export function withoutNul(parameter: unknown): unknown {
  return typeof parameter === 'string' ? parameter.replaceAll('\0', '␀') : parameter;
}

/** The condition that a column has this text. SQLite ignores the case of ASCII letters. */
export function contains(column: string, text: string): RawBuilder<boolean> {
  return sql`${sql.ref(column)} like ${`%${text.replace(/[!%_]/g, '!$&')}%`} escape '!'`;
}

/** A column of numbers as an expression, which keeps both planners from using an index of it. */
export function unindexed(column: string): RawBuilder<number> {
  return sql`(${sql.ref(column)} + 0)`;
}

/** Matches the rows of the task at `path` and of its sub-agents. LIKE would read the `_` of a step ID as a wildcard. */
export function underPath(path: string): RawBuilder<boolean> {
  return sql`substr(path, 1, length(${path})) = ${path}`;
}

// Building and compiling a query takes Kysely longer than running it takes SQLite. So the queries of every tool call
// are compiled once. The database is only ever sent their text, which a pooler needs.

/** Stands for one of a statement's values while it is compiled. */
class Placeholder {
  constructor(readonly name: string) {}
}

const placeholders = new Proxy({}, { get: (_, name: string) => new Placeholder(name) });

/** `build` runs once for each dialect, with placeholders. It may pass them to Kysely, and must not look at them. */
export function statement<Values extends object, Row>(
  build: (db: Kysely<Database>, values: Values) => Compilable<Row>,
): (db: Kysely<Database>, values: Values) => Row[] | Promise<Row[]> {
  const compiled: Partial<Record<'sqlite' | 'postgres', CompiledQuery<Row>>> = {};
  return (db, values) => {
    const direct = directAccess.get(db);
    const dialect = !direct && isPostgres(db) ? 'postgres' : 'sqlite';
    compiled[dialect] ??= build(db, placeholders as Values).compile();
    const query = compiled[dialect];
    const parameters = query.parameters.map((value) =>
      value instanceof Placeholder ? values[value.name as keyof Values] : value,
    );
    return (
      (direct?.tryQuery(query.sql, parameters) as Row[] | undefined) ??
      db.executeQuery<Row>({ ...query, parameters }).then(({ rows }) => rows)
    );
  };
}
