// Building and compiling a query takes Kysely longer than running it takes SQLite. So the queries of every tool call
// are compiled once. The database is only ever sent their text, which a pooler needs.
import type { Compilable, CompiledQuery, Kysely } from 'kysely';
import { directAccess, isPostgres } from './dialect.js';
import type { Database } from './schema.js';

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
