// The labels of root tasks, as rows by which to find them. A task's record has them too.
import { type Kysely, type RawBuilder, sql } from 'kysely';
import type { Labels } from '../../core/labels.js';
import type { Database } from './schema.js';

export async function addLabels(db: Kysely<Database>, root: string, labels: Labels): Promise<void> {
  const rows = Object.entries(labels).map(([name, value]) => ({ root, name, value }));
  if (rows.length === 0) return;
  await db
    .insertInto('labels')
    .values(rows)
    .onConflict((conflict) => conflict.doNothing())
    .execute();
}

/** At most `limit` of them. */
export async function findLabelled(
  db: Kysely<Database>,
  [name, value]: [string, string],
  limit: number,
): Promise<string[]> {
  const labelled = db.selectFrom('labels').select('root').where('name', '=', name).where('value', '=', value);
  return (await labelled.limit(limit).execute()).map(({ root }) => root);
}

/** For a row of `tasks`. As a value and not as a join, the label can't become the planner's starting point. */
export function hasLabel(db: Kysely<Database>, [name, value]: [string, string]): RawBuilder<boolean> {
  const own = db.selectFrom('labels').select('root').where('root', '=', sql.ref<string>('tasks.key'));
  return sql`${own.where('name', '=', name).where('value', '=', value)} is not null`;
}

export async function isLabelUsed(db: Kysely<Database>, name: string): Promise<boolean> {
  return (await db.selectFrom('labels').select('name').where('name', '=', name).limit(1).execute()).length > 0;
}

/** The first thousand. It hops along the index, from each name to the next. */
export async function labelNames(db: Kysely<Database>): Promise<string[]> {
  const names: string[] = [];
  const first = db.selectFrom('labels').select('name').orderBy('name').limit(1);
  while (names.length < 1_000) {
    const next = await first.where('name', '>', names.at(-1) ?? '').executeTakeFirst();
    if (!next) break;
    names.push(next.name);
  }
  return names;
}
