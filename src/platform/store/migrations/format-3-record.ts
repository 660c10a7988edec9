// Gives the tasks and logs of formats 1 and 2 what readers of format 3 expect. Only this code ever reads their prose.
import type { Kysely } from 'kysely';
import type { TaskSnapshot } from '../../../core/contracts/activities.js';
import { auditedTypes } from '../../../core/contracts/audit.js';
import type { JsonObject } from '../../../core/json.js';
import type { TaskResult } from '../../../core/task.js';
import { auditColumns } from '../log/events.js';
import { ownerColumns } from '../owners.js';
import type { Database } from '../schema.js';
import { nameColumns } from '../tasks/task-columns.js';
import type { TaskRecord } from '../tasks/tasks.js';

const rowsAtOnce = 500;

interface Entry {
  stepId?: string;
  message: string;
  data?: JsonObject;
}

export async function completeRecords(db: Kysely<Database>): Promise<void> {
  await typeEvents(db);
  await indexAudit(db);
  const tasks = db.selectFrom('tasks').select(['key', 'record', 'snapshot']).orderBy('key').limit(rowsAtOnce);
  for (let after: string | undefined = ''; after !== undefined; ) {
    const rows: { key: string; record: string; snapshot: string | null }[] = await tasks
      .where('key', '>', after)
      .execute();
    for (const row of rows) await completeTask(db, JSON.parse(row.record), JSON.parse(row.snapshot ?? 'null'));
    after = rows.at(-1)?.key;
  }
}

async function typeEvents(db: Kysely<Database>): Promise<void> {
  const events = db.selectFrom('events').select(['position', 'type', 'entry']).where('type', 'in', ['step', 'order']);
  for (let after: number | undefined = 0; after !== undefined; ) {
    const page = events.where('position', '>', after).orderBy('position').limit(rowsAtOnce);
    const rows: { position: number; type: string; entry: string }[] = await page.execute();
    for (const row of rows) {
      const entry: Entry = JSON.parse(row.entry);
      const added = row.type === 'step' ? stepFields(entry) : orderFields(entry);
      if (!added) continue;
      const typed = JSON.stringify({ ...entry, data: { ...entry.data, ...added } });
      await db.updateTable('events').set({ entry: typed }).where('position', '=', row.position).execute();
    }
    after = rows.at(-1)?.position;
  }
}

/** Gives each entry about a call its tool. A verdict named it only in its request, or else in its own message. */
async function indexAudit(db: Kysely<Database>): Promise<void> {
  const events = db.selectFrom('events').select(['position', 'root', 'type', 'entry']).orderBy('position');
  const toolsAsked = new Map<string, string | undefined>();
  for (let after: number | undefined = 0; after !== undefined; ) {
    const page = events.where('type', 'in', [...auditedTypes, 'waiting']).where('position', '>', after);
    const rows: { position: number; root: string; type: string; entry: string }[] = await page
      .limit(rowsAtOnce)
      .execute();
    // Most rows of a page get the same values, and share an update.
    const updates = new Map<string, number[]>();
    for (const { position, root, type, entry } of rows) {
      const { message, data }: Entry = JSON.parse(entry);
      const request = `${root}:${data?.id}`;
      if (type === 'waiting') toolsAsked.set(request, /^(\S+) needs approval/.exec(message)?.[1]);
      const tool = toolsAsked.get(request) ?? /^Nobody approved the call of (\S+)/.exec(message)?.[1];
      const columns = auditColumns(type, { tool, ...data });
      if (!columns.tool && !columns.request_id) continue;
      const key = JSON.stringify(columns);
      updates.set(key, [...(updates.get(key) ?? []), position]);
    }
    for (const [columns, positions] of updates)
      await db.updateTable('events').set(JSON.parse(columns)).where('position', 'in', positions).execute();
    after = rows.at(-1)?.position;
  }
}

function stepFields({ message, data }: Entry): object | undefined {
  const [, item, error] = /^Step "[^"[]*(?:\[(\d+)\])?" \w+: (.*)/s.exec(message) ?? [];
  return data?.code === undefined ? undefined : { item: item && Number(item), error: error ?? message };
}

function orderFields({ message, data }: Entry): object {
  return { [data?.status === 'open' ? 'input' : 'result']: message.slice(message.indexOf(': ') + 2) };
}

async function completeTask(db: Kysely<Database>, record: TaskRecord, snapshot: TaskSnapshot | null): Promise<void> {
  const { key, root, namespace, agent, startedAt } = record;
  const ended = snapshot ? await readEnding(db, record) : undefined;
  const columns = {
    ...ownerColumns(record),
    ...nameColumns(record, await readLoggedGoal(db, record), snapshot?.steps),
    // Its log says whether an item has failed.
    troubled: key === root && (!snapshot || snapshot.steps.some((step) => step.error || step.failedItems)) ? 1 : null,
    stopped_at: key === root && snapshot && !ended ? startedAt : null,
    namespace,
    agent,
    ending: ended && JSON.stringify({ status: ended.result.status, at: ended.at }),
    result: ended && JSON.stringify(ended.result),
    listed_at: key === root ? (ended?.at ?? startedAt) : null,
    // Its memo says whether it asks.
    asked_at: key === root && !ended ? 0 : null,
  };
  await db.updateTable('tasks').set(columns).where('key', '=', key).execute();
}

/** It is masked there. */
async function readLoggedGoal(db: Kysely<Database>, { root, taskId }: TaskRecord): Promise<string> {
  const own = db.selectFrom('events').select('entry').where('root', '=', root).where('task_id', '=', taskId);
  const row = await own.where('type', '=', 'task').executeTakeFirst();
  return (row && JSON.parse(row.entry).data?.goal) ?? '';
}

/** As much of the result as the log has. Its steps, effects and usage are in the snapshot and the ledger. */
async function readEnding(
  db: Kysely<Database>,
  { root, taskId }: TaskRecord,
): Promise<{ at: number; result: Pick<TaskResult, 'taskId' | 'status'> & Partial<TaskResult> } | undefined> {
  const rows = await db
    .selectFrom('events')
    .select(['at', 'type', 'entry'])
    .where('root', '=', root)
    .where('task_id', '=', taskId)
    .where('type', 'in', ['state', 'text', 'text_reset'])
    .orderBy('position')
    .execute();
  const entries = rows.map(({ at, type, entry }) => ({ at, type, ...(JSON.parse(entry) as Entry & { text: string }) }));
  const last = entries.findLast(({ data }) => ['done', 'failed', 'aborted'].includes(`${data?.to}`));
  if (!last) return undefined;
  const status = last.data?.to as TaskResult['status'];
  const pieces = entries.slice(entries.findLastIndex(({ type }) => type === 'text_reset') + 1);
  const answer = pieces.flatMap(({ type, text }) => (type === 'text' ? [text] : [])).join('');
  const reason = {
    code: status === 'aborted' ? 'aborted' : 'failed',
    message: last.message.slice(`${status}: `.length),
  };
  return {
    at: last.at,
    result: { taskId, status, ...(status === 'done' ? { output: answer || undefined } : { reason }) },
  };
}
