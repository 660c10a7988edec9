// A root task and its sub-agents share ledger, log and artifacts, so they are removed together or not at all.
import type { Kysely } from 'kysely';
import { withLock } from './dialect.js';
import type { Database } from './schema.js';
import type { TaskRecord } from './tasks.js';

export interface TreeMember extends Pick<TaskRecord, 'taskId' | 'namespace'> {
  /** It has recorded its ending, which a task that was terminated or timed out never does. */
  closed: boolean;
}

export interface TaskTree {
  root: string;
  taskId: string;
  members: TreeMember[];
}

const pageSize = 200;

async function loggedSince(db: Kysely<Database>, root: string, time: number): Promise<boolean> {
  const newer = db.selectFrom('events').select('position').where('root', '=', root).where('at', '>=', time);
  return (await newer.limit(1).executeTakeFirst()) !== undefined;
}

/** The root tasks that started before the time and have logged nothing since, open or not. */
export async function* treesIdleSince(db: Kysely<Database>, time: number): AsyncGenerator<TaskTree> {
  const roots = db.selectFrom('tasks').whereRef('key', '=', 'root').where('started_at', '<', time);
  for (let after = ''; ; ) {
    const page = await roots
      .select(['root', 'task_id'])
      .where('key', '>', after)
      .orderBy('key')
      .limit(pageSize)
      .execute();
    for (const { root, task_id } of page) {
      after = root;
      if (!(await loggedSince(db, root, time))) yield { root, taskId: task_id, members: await membersOf(db, root) };
    }
    if (page.length < pageSize) return;
  }
}

async function membersOf(db: Kysely<Database>, root: string): Promise<TreeMember[]> {
  const rows = await db
    .selectFrom('tasks')
    .select((query) => ['record', query('snapshot', 'is not', null).as('closed')])
    .where('root', '=', root)
    .execute();
  return rows.map(({ record, closed }) => {
    const { taskId, namespace }: TaskRecord = JSON.parse(record);
    return { taskId, namespace, closed: Boolean(closed) };
  });
}

/** Returns whether the tree was removed. It is kept if it has logged since `idleSince`, as after a reset. */
export function removeTree(db: Kysely<Database>, root: string, idleSince: number): Promise<boolean> {
  return withLock(db, root, async (transaction) => {
    if (await loggedSince(transaction, root, idleSince)) return false;
    for (const table of [
      'artifacts',
      'calls',
      'decisions',
      'events',
      'holds',
      'messages',
      'outside_events',
      'secrets',
      'tasks',
    ] as const) {
      await transaction.deleteFrom(table).where('root', '=', root).execute();
    }
    await transaction.deleteFrom('turns').where('task', '=', root).execute();
    return true;
  });
}
