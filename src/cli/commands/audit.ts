import { YnuoError } from '../../core/errors.js';
import type { Store } from '../../platform/store/store.js';
import { print } from '../../platform/terminal/output.js';
import { toJson } from '../../platform/terminal/text.js';
import { noStore, withLocalStore } from '../access/local-store.js';

// One entry can be large, so pages are short.
const pageSize = 100;
const auditedTypes = [
  ...['tool_call', 'tool_result', 'tool_outcome', 'tool_refused'],
  ...['approved', 'rejected', 'resolved', 'freed', 'halt', 'lift'],
];

async function* auditEntries(store: Store, taskId?: string): AsyncGenerator<object> {
  let query = store.db.selectFrom('events').selectAll().where('type', 'in', auditedTypes);
  if (taskId !== undefined) {
    const { record } = (await store.tasks.find(taskId)) ?? {};
    if (!record) throw new YnuoError('unknown_task', `The store has no task "${taskId}". "ynuo list" shows the IDs.`);
    // A root task's log includes its sub-agents'.
    query = query.where('root', '=', record.root);
    if (record.path) query = query.where('task_id', '=', taskId);
  }
  for (let after = 0; ; ) {
    const rows = await query.where('position', '>', after).orderBy('position').limit(pageSize).execute();
    for (const { position, at, task_id, type, entry } of rows) {
      // A halt belongs to no task.
      yield { position, at: new Date(at).toISOString(), taskId: task_id || undefined, type, ...JSON.parse(entry) };
      after = position;
    }
    if (rows.length < pageSize) return;
  }
}

export default async function audit(taskId: string | undefined): Promise<void> {
  const found = await withLocalStore(async (store) => {
    for await (const entry of auditEntries(store, taskId)) await print(toJson(entry));
    return true;
  });
  if (!found) throw noStore();
}
