import type { Kysely } from 'kysely';
import type { LogEntry } from '../../core/contracts/common.js';
import type { TaskEvent } from '../../core/task.js';
import { digest } from '../digest.js';
import { withLock } from './dialect.js';
import type { Database } from './schema.js';
import type { TaskRecord } from './tasks.js';

export type EventOwner = Pick<TaskRecord, 'root' | 'path' | 'taskId'>;

/**
 * Returns the entry's position, or nothing where its key was logged before.
 * Call it under the root task's lock: positions then become visible in order, so that a reader who follows them misses none.
 */
export async function appendEvent(
  db: Kysely<Database>,
  task: EventOwner,
  entry: LogEntry,
): Promise<number | undefined> {
  const { key, at = Date.now(), type, ...rest } = entry;
  const row = await db
    .insertInto('events')
    .values({
      root: task.root,
      key: digest(task.path, key),
      task_id: task.taskId,
      at,
      type,
      entry: JSON.stringify(rest),
    })
    .onConflict((conflict) => conflict.doNothing())
    .returning('position')
    .executeTakeFirst();
  return row?.position;
}

/** The log of a root task and its sub-agents. */
export class Events {
  constructor(private readonly db: Kysely<Database>) {}

  /** Returns how many of the entries were new. */
  async append(task: EventOwner, entries: LogEntry[]): Promise<number> {
    if (entries.length === 0) return 0;
    return withLock(this.db, task.root, async (transaction) => {
      let added = 0;
      for (const entry of entries) if ((await appendEvent(transaction, task, entry)) !== undefined) added += 1;
      return added;
    });
  }

  async read(
    root: string,
    { after = 0, limit = 500, types }: { after?: number; limit?: number; types?: string[] } = {},
  ): Promise<TaskEvent[]> {
    const rows = await this.db
      .selectFrom('events')
      .selectAll()
      .where('root', '=', root)
      .where('position', '>', after)
      .$if(types !== undefined, (query) => query.where('type', 'in', types ?? []))
      .orderBy('position')
      .limit(limit)
      .execute();
    return rows.map((row) => ({
      position: row.position,
      at: new Date(row.at).toISOString(),
      taskId: row.task_id,
      type: row.type,
      ...JSON.parse(row.entry),
    }));
  }
}
