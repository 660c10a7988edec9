// What the store's one row says of the store as a whole, to every worker that shares it.
import { type Kysely, sql } from 'kysely';
import { postgresSchema } from './dialect.js';
import type { Database } from './schema.js';

/** Whichever way a backup is put back, it is on a server that has started since, in another database or in a new table. */
const presentPlace = sql<string>`concat_ws(' ', extract(epoch from pg_postmaster_start_time()),
  (select oid from pg_database where datname = current_database()), pg_relation_filenode(${`${postgresSchema}.calls`}::regclass))`;

/** When a worker first found the Postgres store where it is now. */
export async function placedAt(db: Kysely<Database>): Promise<number> {
  const row = await db
    .selectFrom('store')
    .select(['place', 'placed_at', presentPlace.as('now')])
    .executeTakeFirstOrThrow();
  if (row.place === row.now) return row.placed_at;
  const moved = { place: row.now, placed_at: Date.now() };
  await db.updateTable('store').set(moved).execute();
  return moved.placed_at;
}

export async function countErasures(db: Kysely<Database>): Promise<number> {
  return (await db.selectFrom('store').select('erasures').executeTakeFirstOrThrow()).erasures;
}

export async function announceErasure(db: Kysely<Database>): Promise<void> {
  await db.updateTable('store').set({ erasures: sql`erasures + 1` }).execute();
}
