import type { Store } from '../../platform/store/store.js';
import type { TaskRecord } from '../../platform/store/tasks.js';

/** The data of this task's own events of one type, in order. */
export async function readEventData<Data>({ db }: Store, { root, taskId }: TaskRecord, type: string): Promise<Data[]> {
  const rows = await db
    .selectFrom('events')
    .select('entry')
    .where((where) => where.and({ root, task_id: taskId, type }))
    .orderBy('position')
    .execute();
  return rows.map((row) => JSON.parse(row.entry).data);
}
