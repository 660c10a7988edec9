// Once `ynuo run` has ended there is no worker to ask, but its store is right here.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Json } from '../../core/json.js';
import type { TaskStatus } from '../../core/task.js';
import { homeFolder } from '../../server/settings.js';
import { openStore, type Store } from '../../store/store.js';

const recordTypes = ['state', 'plan', 'order', 'replan', 'refused', 'approved', 'rejected', 'answered', 'resolved'];
const recordLength = 50;

/** Resolves to nothing where this folder has no store. */
export async function withLocalStore<T>(use: (store: Store) => Promise<T>): Promise<T | undefined> {
  if (!existsSync(join(homeFolder(), 'ynuo.db'))) return undefined;
  const store = await openStore(homeFolder());
  return use(store).finally(() => store.close());
}

export function storedValue(ref: string): Promise<Json | undefined> {
  return withLocalStore((store) => store.artifacts.get(ref).catch(() => undefined));
}

/** The latest entries of a task's record, with its work orders among them. */
export function storedRecord(taskId: string): Promise<TaskStatus['record']> {
  return withLocalStore(async (store) => {
    const { record } = (await store.tasks.find(taskId)) ?? {};
    if (!record) return undefined;
    const rows = await store.db
      .selectFrom('events')
      .selectAll()
      .where('root', '=', record.root)
      .where('task_id', '=', taskId)
      .where('type', 'in', recordTypes)
      .orderBy('position', 'desc')
      .limit(recordLength)
      .execute();
    return rows
      .reverse()
      .map(({ at, type, entry }) => ({ at: new Date(at).toISOString(), type, message: JSON.parse(entry).message }));
  });
}
