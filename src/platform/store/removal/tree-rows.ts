// Which rows belong to a root task and its sub-agents.
import type { Kysely } from 'kysely';
import type { Database } from '../schema.js';

type KindOf<Row> = Row extends { root: string } ? 'work' | 'conversation' | 'usage' : 'other';

/** Every table is listed, so that the compiler asks what `prune` and `erase` are to do with a new one. */
const tables: { [Name in keyof Database]: KindOf<Database[Name]> } = {
  calls: 'work',
  decisions: 'work',
  events: 'work',
  holds: 'work',
  labels: 'work',
  outside_events: 'work',
  rehearsed_shares: 'work',
  requests: 'work',
  tasks: 'work',
  waiters: 'work',
  artifacts: 'conversation',
  messages: 'conversation',
  secrets: 'conversation',
  pruned_tasks: 'usage',
  // A turn goes with its conversation. Notes, their vectors and templates belong to an owner, and not to a task.
  turns: 'other',
  notes: 'other',
  note_vectors: 'other',
  templates: 'other',
  // These hold across tasks, and so outlive them.
  halts: 'other',
  reservations: 'other',
  cap_totals: 'other',
  model_loads: 'other',
  store: 'other',
};

type Kind = KindOf<{ root: string }>;

export async function removeRows(db: Kysely<Database>, roots: string[], kinds: Kind[]): Promise<void> {
  for (const [table, kind] of Object.entries(tables)) {
    if (!kinds.includes(kind as Kind)) continue;
    await db
      .deleteFrom(table as 'tasks')
      .where('root', 'in', roots)
      .execute();
  }
  if (kinds.includes('conversation')) await db.deleteFrom('turns').where('task', 'in', roots).execute();
}

/** A request that is refused leaves no record, by which the values that were masked for it could be found later. */
export async function discardUnrecorded(db: Kysely<Database>, root: string): Promise<void> {
  for (const [table, column] of [
    ['tasks', 'key'],
    ['pruned_tasks', 'root'],
  ] as const) {
    if (await db.selectFrom(table).select('root').where(column, '=', root).executeTakeFirst()) return;
  }
  await removeRows(db, [root], ['work', 'conversation']);
}
