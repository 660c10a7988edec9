// What a task was given that its log doesn't show, and that a replay needs. Each is a row of the log that nobody is shown.
import type { Kysely } from 'kysely';
import type { Value } from '../../../core/contracts/common.js';
import type { CallTerms } from '../../../core/contracts/console.js';
import type { Json } from '../../../core/json.js';
import { withLock } from '../database/dialect.js';
import type { Database } from '../schema.js';
import type { Store } from '../store.js';
import { appendRow, type EventOwner, eventKey } from './events.js';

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

// A request's schema and rules, kept beside the log so that a console needs no agent's definition.

export async function keepTerms(
  store: Store,
  { root, taskId }: EventOwner,
  kind: string,
  requestId: string,
  terms: CallTerms,
): Promise<void> {
  const saved = await store.artifacts.save(root, terms);
  await keepValue(store.db, { root, taskId, path: '' }, `${kind}:${requestId}`, saved as Json);
}

export async function findTerms(
  store: Store,
  root: string,
  kind: string,
  requestId: string,
): Promise<CallTerms | undefined> {
  const saved = await findKeptValue(store.db, { root, path: '' }, `${kind}:${requestId}`);
  // A copy, since the artifacts have a cache.
  return saved ? (structuredClone(await store.artifacts.load(saved as Value)) as unknown as CallTerms) : undefined;
}
