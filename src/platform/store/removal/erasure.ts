// Each function can be run again, and removes last the rows by which it finds the others.
import { setTimeout as sleep } from 'node:timers/promises';
import { type Kysely, sql } from 'kysely';
import type { ErasureActivities, StoredTask } from '../../../core/contracts/controls.js';
import { isPostgres, withLock } from '../database/dialect.js';
import type { LedgerEntry } from '../effects/ledger.js';
import { belongsTo, principalKey } from '../owners.js';
import type { Database } from '../schema.js';
import type { TaskRecord } from '../tasks/tasks.js';
import { removeRows } from './tree-rows.js';

const pageSize = 200;
/** A vacuum blocks the process and every writer, which must not last as long as a heartbeat's timeout. */
const maxVacuumBytes = 64_000_000;

export async function tasksOfPrincipal(
  db: Kysely<Database>,
  { principal, after = { startedAt: 0, key: '' } }: Parameters<ErasureActivities['listStoredTasks']>[0],
): Promise<StoredTask[]> {
  const rows = await db
    .selectFrom('tasks')
    .select((query) => ['key', 'root', 'started_at', 'record', query('snapshot', 'is not', null).as('closed')])
    .where('principal', '=', principalKey(principal))
    .where('started_at', '>=', after.startedAt)
    .where((row) => row('started_at', '>', after.startedAt).or('key', '>', after.key))
    .orderBy('started_at')
    .orderBy('key')
    .limit(pageSize)
    .execute();
  return rows.map(({ key, root, started_at: startedAt, record, closed }) => {
    const { taskId, namespace, taskQueue }: TaskRecord = JSON.parse(record);
    return { key, root, taskId, namespace, taskQueue, startedAt, closed: Boolean(closed) };
  });
}

export async function usedResources(db: Kysely<Database>, root: string): Promise<boolean> {
  const calls = db.selectFrom('calls').select('entry').where('root', '=', root);
  const rows = await calls.where('entry', 'like', '%"resource":%').execute();
  return rows.some(({ entry }) => (JSON.parse(entry) as LedgerEntry).resource !== undefined);
}

export function eraseTree(db: Kysely<Database>, root: string): Promise<void> {
  return withLock(db, root, (transaction) => removeRows(transaction, [root], ['work', 'conversation', 'usage']));
}

/** Their sums, their parts of conversations, and the audit's entries of halts that named the principal. */
export async function erasePrunedTasks(db: Kysely<Database>, principal: string): Promise<void> {
  await db.deleteFrom('events').where('root', '=', principalKey(principal)).execute();
  const pruned = db.selectFrom('pruned_tasks').select('root').where('principal', '=', principalKey(principal));
  for (;;) {
    const roots = (await pruned.limit(pageSize).execute()).map(({ root }) => root);
    if (roots.length === 0) return;
    await withLock(db, 'pruned', (transaction) => removeRows(transaction, roots, ['conversation', 'usage']));
  }
}

/** With every agent. A note's vectors go with it. */
export async function eraseMemory(
  db: Kysely<Database>,
  principal: string,
): Promise<{ notes: number; templates: number }> {
  const remove = async (table: 'notes' | 'templates' | 'turns'): Promise<number> =>
    Number((await db.deleteFrom(table).where(belongsTo({ principal })).executeTakeFirst()).numDeletedRows);
  await remove('turns');
  return { notes: await remove('notes'), templates: await remove('templates') };
}

/** SQLite leaves deleted rows in its file and its log. Returns false where they may still be there. */
export async function scrubFile(db: Kysely<Database>): Promise<boolean> {
  if (isPostgres(db)) return true;
  const size = sql<{ bytes: number }>`select page_count * page_size as bytes from pragma_page_count, pragma_page_size`;
  if (((await size.execute(db)).rows[0]?.bytes ?? 0) > maxVacuumBytes) return false;
  await sql`vacuum`.execute(db);
  // The log can be emptied only between other processes' transactions.
  for (let tries = 0; tries < 100; tries += 1) {
    if ((await sql<{ busy: number }>`pragma wal_checkpoint(truncate)`.execute(db)).rows[0]?.busy === 0) return true;
    await sleep(20);
  }
  return false;
}
