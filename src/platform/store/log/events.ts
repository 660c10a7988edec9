import { type Insertable, type Kysely, sql, type UpdateQueryBuilder } from 'kysely';
import { attemptTypes, auditedTypes } from '../../../core/contracts/audit.js';
import type { LogEntry } from '../../../core/contracts/common.js';
import type { StreamPart } from '../../../core/conversation.js';
import type { CallData, EventType, TaskEvent } from '../../../core/events.js';
import { isObject } from '../../../core/json.js';
import { digest } from '../../digest.js';
import { statement, type Work, withLock } from '../database/dialect.js';
import { ownerColumns } from '../owners.js';
import type { Database } from '../schema.js';
import { addRequester, findRequester, indexRequest, isAboutRequest, removeRequests } from '../tasks/requests.js';
import type { TaskRecord } from '../tasks/tasks.js';

export type EventOwner = Pick<TaskRecord, 'root' | 'path' | 'taskId'>;

/** Rows that are pieces of the answer, and no events. */
export const textTypes = ['text', 'text_reset'];
/** The row that wakes a task's followers once it has ended. Nobody is shown it. */
const endType = 'end';
/** A row that is only ever looked up by its key. */
const markType = 'mark';

/**
 * Returns the entry's position, or nothing where its key was logged before.
 * Call it under the root task's lock: positions then become visible in order, so that a reader who follows them misses none.
 */
export function appendEvent(db: Kysely<Database>, task: EventOwner, entry: LogEntry): Promise<number | undefined> {
  const { key, at, type, ...rest } = entry;
  return appendRow(db, task, key, type, rest, at);
}

/** Keeps the columns by which tasks are listed in step with the log. */
async function index(db: Kysely<Database>, { root, path, taskId }: EventOwner, entry: LogEntry): Promise<void> {
  const { type, at = Date.now() } = entry;
  if (type === 'reset') {
    const reopened = db.updateTable('tasks').where('root', '=', root).where('task_id', '=', taskId);
    const listed = path === '' && { listed_at: sql<number>`started_at` };
    await reopened.set({ ending: null, result: null, stopped_at: null, ...listed }).execute();
    if (path === '') await removeRequests(db, root);
  }
  const rootTask = (): UpdateQueryBuilder<Database, 'tasks', 'tasks', unknown> =>
    db.updateTable('tasks').where('key', '=', root);
  const isFailedItem = type === 'step' && entry.data.item !== undefined && entry.data.status === 'failed';
  if (isFailedItem || type === 'blocked') await rootTask().where('ending', 'is', null).set({ troubled: 1 }).execute();
  const requester = findRequester(taskId, entry);
  if (requester) await addRequester(db, root, requester);
  for (const key of marksOf(entry)) await appendMark(db, { root, taskId }, key);
  if (path !== '' || !isAboutRequest(entry)) return;
  await indexRequest(db, root, entry);
  // Entries may arrive out of order. A task that is listed as asking for too long costs only a look at its memo.
  const isEarlier = sql<boolean>`coalesce(asked_at, -1) < ${at}`;
  const own = rootTask().where('ending', 'is', null).where(isEarlier);
  if (entry.type !== 'wait_closed') await own.set({ asked_at: at }).execute();
  else if (entry.data.open === 0) await own.set({ asked_at: null }).execute();
}

/** What a verdict rules out for later calls. */
function marksOf({ type, data }: LogEntry): string[] {
  if (type === 'approved' && data.editedTool) return [`edit:${data.editedTool}`];
  if (type !== 'rejected' || !data || data.withdrawn) return [];
  const refused = [data.tool, data.fingerprint, ...(data.planTools ?? []).map((tool) => `plan:${tool}`)];
  return refused.flatMap((what) => (what ? [`refusal:${what}`] : []));
}

const insertRow = statement(
  (db, { root, key, task_id, at, type, entry, tool, request_id }: Insertable<Database['events']>) =>
    db
      .insertInto('events')
      .values({ root, key, task_id, at, type, entry, tool, request_id })
      .onConflict((conflict) => conflict.doNothing())
      .returning('position'),
);

const selectKey = statement((db, { root, key }: { root: string; key: string }) =>
  db.selectFrom('events').select('key').where('root', '=', root).where('key', '=', key),
);

export function eventKey(path: string, key: string): string {
  return digest(path, key);
}

/** A model may ask for a tool by a name that is too long for an index. */
export function toolColumn(tool: string): string {
  return tool.slice(0, 200);
}

/** The columns by which the audit finds an entry. */
export function auditColumns(type: string, data: unknown): Pick<Database['events'], 'tool' | 'request_id'> {
  const { tool, requestId } = (auditedTypes.includes(type) && isObject(data) ? data : {}) as Partial<CallData>;
  const isInLedger = attemptTypes.some((attempt) => attempt === type);
  return { tool: tool ? toolColumn(tool) : null, request_id: isInLedger ? null : (requestId ?? null) };
}

export async function appendRow(
  db: Kysely<Database>,
  task: EventOwner,
  key: string,
  type: string,
  rest: object,
  at = Date.now(),
): Promise<number | undefined> {
  const [row] = await insertRow(db, {
    root: task.root,
    key: eventKey(task.path, key),
    task_id: task.taskId,
    at,
    type,
    entry: JSON.stringify(rest),
    ...auditColumns(type, 'data' in rest && rest.data),
  });
  return row?.position;
}

export async function appendEnd(db: Kysely<Database>, task: EventOwner): Promise<void> {
  await appendRow(db, task, `end:${Date.now()}`, endType, {});
}

async function appendMark(db: Kysely<Database>, task: Omit<EventOwner, 'path'>, key: string): Promise<void> {
  await appendRow(db, { ...task, path: '' }, key, markType, {});
}

export const rowsAtOnce = 500;

interface Query<Type extends EventType = EventType> {
  after?: number;
  limit?: number;
  types?: Type[];
  skippedTypes?: EventType[];
  /** Without the events of its controller or its sub-agents. */
  taskId?: string;
}

/** The log of a root task and its sub-agents. */
export class Events {
  constructor(private readonly db: Kysely<Database>) {}

  /** Returns how many of the entries were new. */
  async append(task: EventOwner, entries: LogEntry[]): Promise<number> {
    if (entries.length === 0) return 0;
    const appendAll: Work<number> = async (transaction) => {
      let added = 0;
      for (const entry of entries) {
        if ((await appendEvent(transaction, task, entry)) === undefined) continue;
        await index(transaction, task, entry);
        added += 1;
      }
      return added;
    };
    return withLock(this.db, task.root, appendAll, { shared: true });
  }

  /** Whether the log has a row with this `eventKey`. */
  async has(root: string, key: string): Promise<boolean> {
    return (await selectKey(this.db, { root, key })).length > 0;
  }

  /** Notes a fact for the root task and its sub-agents. */
  mark(task: EventOwner, key: string): Promise<void> {
    return withLock(this.db, task.root, (transaction) => appendMark(transaction, task, key), { shared: true });
  }

  hasMark(root: string, key: string): Promise<boolean> {
    return this.has(root, eventKey('', key));
  }

  /** Whether a person has refused one of these tools or fingerprints: in the task, its session or its family of reruns. */
  async hasRefusal(
    task: TaskRecord,
    names: string[],
    { ofOthersUntil }: { ofOthersUntil?: number } = {},
  ): Promise<boolean> {
    const { root, rerunOf } = task;
    const { session } = ownerColumns(task);
    const keys = names.map((name) => eventKey('', `refusal:${name}`));
    let marks = this.db.selectFrom('events').select('key').where('key', 'in', keys).limit(1);
    if (ofOthersUntil !== undefined) marks = marks.where('root', '!=', root).where('at', '<=', ofOthersUntil);
    else for (const key of keys) if (await this.has(root, key)) return true;
    const tasks = this.db.selectFrom('tasks').select('key');
    const related = [
      ...(session ? [tasks.where('session', '=', session)] : []),
      ...(rerunOf ? [[rerunOf], tasks.where('rerun_of', '=', rerunOf)] : []),
    ];
    for (const roots of related) if (await marks.where('root', 'in', roots).executeTakeFirst()) return true;
    return false;
  }

  /** The IDs of the tasks that have logged the store's latest entries since then, the latest first. */
  async activeTasks(since: number, limit: number): Promise<string[]> {
    const latest = this.db.selectFrom('events').select(['task_id', 'at']).orderBy('position', 'desc');
    const rows = await latest.limit(10 * limit).execute();
    return [...new Set(rows.flatMap(({ task_id, at }) => (at >= since && task_id ? [task_id] : [])))].slice(0, limit);
  }

  async read<Type extends EventType>(root: string, query: Query<Type> = {}): Promise<TaskEvent<Type>[]> {
    return (await this.readParts(root, { ...query, text: false })) as TaskEvent<Type>[];
  }

  async *all<Type extends EventType>(root: string, query: Query<Type> = {}): AsyncGenerator<TaskEvent<Type>> {
    for (let { after } = query; ; ) {
      const page = await this.read(root, { ...query, after });
      yield* page;
      if (page.length < rowsAtOnce) return;
      after = page.at(-1)?.position;
    }
  }

  /** The events, and with `text` the pieces of the answer among them. */
  async readParts(
    root: string,
    { after = 0, text, limit = rowsAtOnce, types, skippedTypes = [], taskId }: Query & { text: boolean },
  ): Promise<StreamPart[]> {
    const rows = await this.db
      .selectFrom('events')
      .selectAll()
      .where('root', '=', root)
      .where('position', '>', after)
      .where('type', 'not in', [endType, markType, ...skippedTypes, ...(text ? [] : textTypes)])
      .$if(taskId !== undefined, (query) => query.where('task_id', '=', taskId ?? ''))
      .$if(types !== undefined, (query) => query.where('type', 'in', types ?? []))
      .orderBy('position')
      .limit(limit)
      .execute();
    return rows.map(({ position, at, task_id: taskId, type, entry }) => {
      const fields = JSON.parse(entry);
      if (textTypes.includes(type)) return { position, type, ...(type === 'text' && { text: fields.text }) };
      return { position, at: new Date(at).toISOString(), taskId, type, ...fields };
    });
  }
}
