import { type Kysely, sql } from 'kysely';
import { isPostgres, postgresSchema } from './dialect.js';
import type { Database } from './schema.js';

/** Only adds, so that the statements of a format 1 worker that is still running keep working. */
export async function upgradeToFormat2(db: Kysely<Database>): Promise<void> {
  const schema = isPostgres(db) ? `${postgresSchema}.` : '';
  const statements = [
    `create table ${schema}holds (
      task text primary key, root text not null, path text not null, held integer not null, at bigint not null)`,
    `create index holds_by_root on ${schema}holds (root)`,
    `alter table ${schema}secrets add column class text`,
    `alter table ${schema}secrets add column details text`,
    `alter table ${schema}secrets add column revision integer not null default 0`,
  ];
  for (const statement of statements) await sql.raw(statement).execute(db);
}
