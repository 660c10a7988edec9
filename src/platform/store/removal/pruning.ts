// A root task and its sub-agents share ledger, log and artifacts, so they are removed together or not at all.
import type { Kysely } from 'kysely';
import { unindexed, withLock } from '../database/dialect.js';
import { ownerColumns } from '../owners.js';
import type { Database } from '../schema.js';
import { Messages } from '../sessions/messages.js';
import { keepTurnRecord } from '../sessions/turn-record.js';
import { spendingOfTrees } from '../tasks/decisions.js';
import { idDigest, type TaskRecord } from '../tasks/tasks.js';
import { removeRows } from './tree-rows.js';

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
  const newer = db.selectFrom('events').select('position').where('root', '=', root).where(unindexed('at'), '>=', time);
  return (await newer.limit(1).executeTakeFirst()) !== undefined;
}

/** An operator needs its record to find out what became of the write. */
async function holdsDoubt(db: Kysely<Database>, root: string): Promise<boolean> {
  const doubts = db.selectFrom('reservations').select('request_id').where('in_doubt', '=', 1);
  const calls = db.selectFrom('calls').select('root').where('root', '=', root).where('request_id', 'in', doubts);
  return (await calls.limit(1).executeTakeFirst()) !== undefined;
}

/** The root tasks that started before the time, have logged nothing since and reserve nothing in doubt, open or not. */
export async function* treesIdleSince(db: Kysely<Database>, time: number): AsyncGenerator<TaskTree> {
  const roots = db.selectFrom('tasks').whereRef('key', '=', 'root').where('started_at', '<', time);
  for (let after = { at: 0, key: '' }; ; ) {
    const page = await roots
      .select(['root', 'task_id', 'started_at'])
      .where('started_at', '>=', after.at)
      .where((row) => row('started_at', '>', after.at).or('key', '>', after.key))
      .orderBy('started_at')
      .orderBy('key')
      .limit(pageSize)
      .execute();
    for (const { root, task_id, started_at } of page) {
      after = { at: started_at, key: root };
      if (!(await loggedSince(db, root, time)) && !(await holdsDoubt(db, root)))
        yield { root, taskId: task_id, members: await membersOf(db, root) };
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

/**
 * Returns whether the tree was removed. It is kept if it has logged since `idleSince`, as after a reset.
 * Its sums and the digest of its ID stay, and so does its part of a session's conversation, until `removeIdleConversations`.
 */
export function removeTree(db: Kysely<Database>, root: string, idleSince: number): Promise<boolean> {
  return withLock(db, root, async (transaction) => {
    if (await loggedSince(transaction, root, idleSince)) return false;
    const session = await keepSums(transaction, root);
    if (session) await keepTurnRecord(transaction, root);
    await removeRows(transaction, [root], session ? ['work'] : ['work', 'conversation']);
    if (!session) return true;
    const files = (await new Messages(transaction).ofTask(root)).flatMap(({ attachments = [] }) => attachments);
    const refs = ['', ...files.map(({ ref }) => ref)];
    await transaction.deleteFrom('artifacts').where('root', '=', root).where('ref', 'not in', refs).execute();
    return true;
  });
}

/** Returns the key of the task's session. */
async function keepSums(db: Kysely<Database>, root: string): Promise<string | null> {
  const tree = spendingOfTrees(db).select(['record', 'started_at']).where('tasks.key', '=', root);
  const found = await tree.executeTakeFirst();
  if (!found) return null;
  const { record, ...sums } = found;
  const task: TaskRecord = JSON.parse(record);
  if (task.dryRun !== undefined) return null;
  const row = { root, ...sums, ...ownerColumns(task), id_digest: idDigest(task), request_hash: task.requestHash };
  await db
    .insertInto('pruned_tasks')
    .values(row)
    .onConflict((conflict) => conflict.column('root').doNothing())
    .execute();
  return row.session;
}

/** Removes the conversations of the sessions whose every task has been pruned. */
export async function removeIdleConversations(db: Kysely<Database>): Promise<void> {
  for (let after: string | undefined = ''; after !== undefined; ) {
    const from: string = after;
    after = await withLock(db, 'pruned', async (transaction) => {
      const page = await transaction
        .selectFrom('pruned_tasks')
        .select('root')
        .where('session', 'is not', null)
        .where(({ not, exists, selectFrom }) =>
          not(exists(selectFrom('tasks').select('key').whereRef('tasks.session', '=', 'pruned_tasks.session'))),
        )
        .where('root', '>', from)
        .orderBy('root')
        .limit(pageSize)
        .execute();
      const roots = page.map(({ root }) => root);
      if (roots.length === 0) return undefined;
      await removeRows(transaction, roots, ['conversation']);
      await transaction.updateTable('pruned_tasks').set({ session: null }).where('root', 'in', roots).execute();
      return roots.at(-1);
    });
  }
}

/** Whether a task's part of its session is there, with its placeholders. It then stays while the session has any task. */
export async function isConversationKept(db: Kysely<Database>, root: string): Promise<boolean> {
  if (await db.selectFrom('tasks').select('key').where('key', '=', root).executeTakeFirst()) return true;
  return withLock(db, 'pruned', async (transaction) => {
    const pruned = transaction.selectFrom('pruned_tasks').select('session').where('root', '=', root);
    return Boolean((await pruned.executeTakeFirst())?.session);
  });
}
