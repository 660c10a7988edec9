import { type RawBuilder, type SqlBool, sql } from 'kysely';

/** Matches the rows of the task at `path` and of its sub-agents. LIKE would read the `_` of a step ID as a wildcard. */
export function underPath(path: string): RawBuilder<SqlBool> {
  return sql<SqlBool>`substr(path, 1, length(${path})) = ${path}`;
}
