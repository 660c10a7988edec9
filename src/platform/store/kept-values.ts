// What a task was given that its log doesn't show, and that a replay needs. Each is a row of the log that nobody is shown.
import type { Kysely } from 'kysely';
import type { Json } from '../../core/json.js';
import { withLock } from './dialect.js';
import { appendRow, type EventOwner, eventKey } from './events.js';
import type { Database } from './schema.js';

export async function keepValue(db: Kysely<Database>, task: EventOwner, key: string, value: Json): Promise<void> {
  const append = (transaction: Kysely<Database>) => appendRow(transaction, task, `kept:${key}`, 'mark', { value });
  await withLock(db, task.root, append, { shared: true });
}

export async function findKeptValue(
  db: Kysely<Database>,
  { root, path }: Omit<EventOwner, 'taskId'>,
  key: string,
): Promise<Json | undefined> {
  const row = await db
    .selectFrom('events')
    .select('entry')
    .where((where) => where.and({ root, key: eventKey(path, `kept:${key}`) }))
    .executeTakeFirst();
  return row && JSON.parse(row.entry).value;
}
