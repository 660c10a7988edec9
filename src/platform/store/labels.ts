// The labels of root tasks, as rows by which to find them. A task's record has them too.
import type { Kysely, SelectQueryBuilder } from 'kysely';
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

export function selectLabelled(
  db: Kysely<Database>,
  name: string,
  value: string,
): SelectQueryBuilder<Database, 'labels', { root: string }> {
  return db.selectFrom('labels').select('root').where('name', '=', name).where('value', '=', value);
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
